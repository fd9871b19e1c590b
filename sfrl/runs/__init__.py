"""One run: its config, folder, checkpoint and training loop."""
