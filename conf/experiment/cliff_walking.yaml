# @package _global_
# Tabular control on CliffWalking.
defaults:
  - override /env: gymnasium
  - override /agent: trace_study
  - override /returns: null
  - override /features: null

gamma: 1.0
steps: 8000
env:
  id: CliffWalking-v1
  features: reward
agent:
  methods: [sarsa, sarsa_replacing, true_online_sarsa, watkins, peng, tree_backup, retrace]
  lams: [0, 0.3, 0.6, 0.9]
  step_sizes: [0.1, 0.3, 0.6, 0.9]
  target_epsilon: 0.1
