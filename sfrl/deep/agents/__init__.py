"""Each agent owns its networks, how it acts and its loss."""
