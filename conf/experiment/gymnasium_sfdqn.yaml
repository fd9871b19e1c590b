# @package _global_
# SFDQN on any Gymnasium environment: set env.id. By default each feature is a training task.
defaults:
  - /app/gymnasium
  - override /env: gymnasium
  - override /agent: sfdqn_own_targets
  - override /returns: fading

agent:
  # A feature that a head's task ignores can swing widely between equally good policies, and its
  # error would crowd out the values that decide the actions.
  value_loss: 30.0
