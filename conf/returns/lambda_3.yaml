# The λ-return over a longer window, for sparse rewards.
defaults:
  - lambda

n: 3
