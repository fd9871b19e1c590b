# @package _global_
# The ablation: each head acts and learns alone, and a new task gets the nearest task's policy.
steps: 200000
agent:
  gpi: false
  target_gpi: false
eval:
  gpi: false
