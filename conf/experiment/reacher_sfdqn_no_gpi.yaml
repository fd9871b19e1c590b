# @package _global_
# The ablation: each head acts and learns alone, and a new task gets the nearest task's policy.
defaults:
  - reacher_sfdqn

agent:
  gpi: false
eval:
  gpi: false
