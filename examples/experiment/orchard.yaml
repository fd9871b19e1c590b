# @package _global_
defaults:
  - gymnasium_sfdqn
  - override /returns: lambda

steps: 100000
gamma: 0.9
env:
  id: orchard:Orchard-v0
  feature_names: [apple, pear, plum]
agent:
  bins: 5  # one for each row and column
  # Transfer needs all of ψ, also in states that no source policy visits.
  epsilon: 0.5
  epsilon_final: 1.0
  value_loss: 0.0
tasks:
  train: [[1, -1, -1], [-1, 1, -1], [-1, -1, 1]]  # one fruit each
  held_out: tasks.csv
