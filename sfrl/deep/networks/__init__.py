"""Modules that hold every run's weights, stacked along their first axis."""
