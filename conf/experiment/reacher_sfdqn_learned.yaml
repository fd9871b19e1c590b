# @package _global_
# φ is learned from the training tasks' rewards, and a new task's w is fitted to 1,000 of its own.
defaults:
  - override /features: learned

steps: 200000
