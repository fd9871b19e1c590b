# @package _global_
# φ is learned from the training tasks' rewards, and a new task's w is fitted to 1,000 of its own.
defaults:
  - override /agent: sfdqn_soft
  - override /returns: one_step
  - override /features: learned

steps: 200000
gamma: 0.8
agent:
  hold: 4
  target_epsilon: 0.8
  gpi_on_own_tasks: false
