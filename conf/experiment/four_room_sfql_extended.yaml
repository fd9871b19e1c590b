# @package _global_
# SFQL with a richer basis and less exploration than the paper's.
defaults:
  - override /env: four_room
  - override /agent: linear
  - override /returns: null
  - override /features: null

gamma: 0.95
tasks:
  count: 250
  held_out: [[0, 0, 0, 1], [1, -0.3, -0.3, 1], [-0.3, 1, -0.3, 1], [-0.3, -0.3, 1, 1]]
agent:
  local_inventory: true
  epsilon: 0.05
