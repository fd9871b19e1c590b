# @package _global_
# Prediction on the 19-state random walk, where the exits pay -1 and 1.
defaults:
  - override /env: random_walk
  - override /agent: trace_study
  - override /returns: null
  - override /features: null

gamma: 1.0
steps: 1000
runs: 20
tasks:
  train: [[-1, 1]]
agent:
  basis:
    kind: tabular
    size: 19
  methods:
    - td
    - td_replacing
    - td_dutch
    - true_online_td
    - offline_td
    - offline_lambda_return
    - online_lambda_return
  lams: [0, 0.4, 0.6, 0.8, 0.9, 0.95, 1]
  step_sizes: [0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.8, 1]
