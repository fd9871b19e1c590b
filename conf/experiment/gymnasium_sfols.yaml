# @package _global_
# SFDQN that adds heads for the mixtures of its tasks that may gain most: set env.id.
defaults:
  - gymnasium_sfdqn
  - override /agent: sfols

agent:
  target_gpi: false
