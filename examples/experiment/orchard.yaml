# @package _global_
defaults:
  - gymnasium_sfdqn

steps: 100000
gamma: 0.9
env:
  id: orchard:Orchard-v0
  feature_names: [apple, pear, plum]
agent:
  bins: 5  # one for each row and column
tasks:
  train: [[1, -1, -1], [-1, 1, -1], [-1, -1, 1]]  # one fruit each
  held_out: tasks.csv
