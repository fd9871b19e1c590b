# @package _global_
defaults:
  - gymnasium_sfdqn

steps: 60000
gamma: 0.9
env:
  id: orchard:Orchard-v0
  feature_names: [apple, pear, plum]
tasks:
  train: [[1, -1, -1], [-1, 1, -1], [-1, -1, 1]]  # one fruit each
  held_out: tasks.csv
