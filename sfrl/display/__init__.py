"""Tables, figures and their intervals, from plain arrays."""
