# @package _global_
# MO-Gymnasium's four-room-v0: a task for each shape.
defaults:
  - gymnasium_sfdqn

steps: 400000
env:
  id: four-room-v0
  feature_names: [square, triangle, circle]
