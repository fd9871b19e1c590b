"""Pure maths and the contracts that the other layers share."""
