"""Where an agent's φ and w come from: given, or learned from rewards."""
