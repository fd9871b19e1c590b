# @package _global_
# The paper's baseline: one network that is told the target, and learns the task that it played.
defaults:
  - /app/paper
  - override /agent: dqn
  - override /returns: one_step

agent:
  relabel: false
