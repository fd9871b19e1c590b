# @package _global_
# SFQL that acts on the current task's ψ alone.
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
  gpi: false
