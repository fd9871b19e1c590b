# @package _global_
defaults:
  - gymnasium_rewards

env:
  id: puck:Puck-v0
tasks:
  train: [{goal: [0.6, 0]}, {goal: [-0.6, 0]}, {goal: [0, 0.6]}, {goal: [0, -0.6]}]
  held_out:
    - {name: north-east, kwargs: {goal: [0.5, 0.5]}}
    - {name: far south, kwargs: {goal: [0, -0.85]}}
