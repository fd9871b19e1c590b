# @package _global_
# MO-Gymnasium's mo-reacher-v5: a task for each target.
defaults:
  - gymnasium_sfdqn

steps: 60000
gamma: 0.9
env:
  id: mo-reacher-v5
  feature_names: [east, west, north, south]
