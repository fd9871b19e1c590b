"""Batched environments that return features."""
