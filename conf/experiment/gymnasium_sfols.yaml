# @package _global_
# SFDQN that adds heads for the mixtures of its tasks that may gain most: set env.id.
defaults:
  - /app/gymnasium
  - override /env: gymnasium
  - override /agent: sfols
  - override /returns: fading

agent:
  target_gpi: false
