# @package _global_
# Extra heads for blends of the training tasks, learned off-policy from the same data.
defaults:
  - override /returns: one_step  # no data follows a blend's policy

steps: 200000
gamma: 0.75
agent:
  blends: true
  target_gpi: false
  # GPI's maximum picks up every head's errors, and soft policies have smoother ψ.
  target_epsilon: 0.85
