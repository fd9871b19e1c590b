# @package _global_
# Control on MountainCar with 8 tilings. Values start at 0, which is optimistic enough to explore.
defaults:
  - override /env: gymnasium
  - override /agent: trace_study
  - override /returns: null
  - override /features: null

gamma: 1.0
steps: 8000
env:
  id: MountainCar-v0
  features: reward
  time_limit: 5000
agent:
  basis:
    kind: tile
    size: 8
  methods: [sarsa, sarsa_replacing, true_online_sarsa, watkins, peng, tree_backup, retrace]
  lams: [0, 0.6, 0.9, 0.97]
  step_sizes: [0.0125, 0.04, 0.08, 0.15]
  epsilon: 0.05
  target_epsilon: 0.05
