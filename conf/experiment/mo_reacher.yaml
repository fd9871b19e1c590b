# @package _global_
# MO-Gymnasium's mo-reacher-v5: a task for each target, then mixtures.
defaults:
  - gymnasium_sfdqn

steps: 60000
gamma: 0.9
env:
  id: mo-reacher-v5
  feature_names: [east, west, north, south]
tasks:
  held_out: [[0.25, 0.25, 0.25, 0.25], [0.5, 0, 0.5, 0], [0, 0.7, 0, 0.3], [0.1, 0.2, 0.6, 0.1]]
agent:
  envs: 20
