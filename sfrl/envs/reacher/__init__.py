"""The two-joint reacher. Its settings are `sfrl.envs.reacher_settings`."""
