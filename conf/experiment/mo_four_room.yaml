# @package _global_
# MO-Gymnasium's four-room-v0: a task for each shape, then mixtures.
defaults:
  - gymnasium_sfdqn

steps: 400000
env:
  id: four-room-v0
  feature_names: [square, triangle, circle]
tasks:
  held_out: [[1, 1, 1], [1, 1, -1], [1, -1, 1], [-1, 1, 1]]
eval:
  episodes: 1  # nothing is random
agent:
  bins: 14  # one for each row and column
  lr: 2.0e-3
  target_gpi: false
  epsilon_final: 0.2
