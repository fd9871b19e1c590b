"""Stored transitions, and how batches are drawn from them."""
