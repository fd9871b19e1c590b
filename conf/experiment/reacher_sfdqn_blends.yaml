# @package _global_
# Extra heads for blends of the training tasks, learned off-policy from the same data.
steps: 200000
agent:
  blends: true
