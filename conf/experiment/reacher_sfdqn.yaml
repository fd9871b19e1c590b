# @package _global_
# SFDQN on the reacher: 4 training tasks at once, then GPI on 8 held-out ones.
# This experiment is the defaults; `python train.py --cfg job` prints them.
steps: 200000
