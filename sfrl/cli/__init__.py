"""The commands: Hydra config in, typed settings out, and one message for a user's mistake."""
