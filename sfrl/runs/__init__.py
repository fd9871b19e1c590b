"""Training loop, evaluation, run folders and loggers."""
