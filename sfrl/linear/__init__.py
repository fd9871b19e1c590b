"""Linear agents: bases, eligibility traces, QL, PRQL and SFQL. Settings load without Numba."""
