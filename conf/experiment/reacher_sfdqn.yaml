# @package _global_
# SFDQN on the reacher: 4 training tasks at once, then GPI on 8 held-out ones.
# `python train.py --cfg job` prints every setting.
defaults:
  - override /agent: sfdqn_soft

steps: 200000
gamma: 0.8
