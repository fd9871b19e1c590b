"""Statistics, tables, figures and video."""
