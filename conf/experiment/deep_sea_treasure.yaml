# @package _global_
# MO-Gymnasium's deep-sea-treasure-v0: seven trade-offs between treasure and time, then unseen ones.
defaults:
  - gymnasium_sfdqn
  - override /returns: lambda_3

steps: 200000
gamma: 0.99
env:
  id: deep-sea-treasure-v0
  feature_names: [treasure, time]
tasks:
  train: [[0.1, 0.9], [0.3, 0.7], [0.4, 0.6], [0.5, 0.5], [0.6, 0.4], [0.7, 0.3], [0.9, 0.1]]
  held_out: [[0.05, 0.95], [0.15, 0.85], [0.25, 0.75], [0.35, 0.65], [0.45, 0.55], [0.55, 0.45], [0.65, 0.35], [0.75, 0.25], [0.85, 0.15], [0.95, 0.05]]
eval:
  episodes: 1  # nothing is random
agent:
  bins: 12  # one for each row and column
  lr: 2.0e-3
  # At γ = 0.99 a small overestimate makes a policy loop for ever. The λ-return's pessimism stops
  # that, and fades as ε falls and replay forgets the early exploration.
  target_gpi: false
  epsilon: 0.4
  epsilon_final: 0.05
  capacity: 60000
