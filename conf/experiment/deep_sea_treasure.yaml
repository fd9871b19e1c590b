# @package _global_
# MO-Gymnasium's deep-sea-treasure-v0: a task for treasure, and one for time.
defaults:
  - gymnasium_sfdqn

gamma: 0.99
env:
  id: deep-sea-treasure-v0
  feature_names: [treasure, time]
