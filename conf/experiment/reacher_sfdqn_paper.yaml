# @package _global_
# The paper's SFDQN: four separate networks, and the four tasks in turn.
defaults:
  - /app/paper
  - override /returns: one_step

agent:
  shared: false
  target_gpi: true
