"""Deep agents, in PyTorch."""
