"""Transfer in reinforcement learning with successor features and GPI."""

import gymnasium

gymnasium.register("sfrl/Reacher-v0", "sfrl.envs.single:reacher", max_episode_steps=500)
gymnasium.register("sfrl/FourRoom-v0", "sfrl.envs.single:four_room")
