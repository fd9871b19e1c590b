experiment: python
seed: 0
runs: 2
steps: 80
schedule_steps: 80
gamma: 0.65
env:
  kind: reacher
  arm: control_suite
  targets:
  - [0.1, 0.0]
  - [0.0, 0.1]
  - [-0.1, 0.0]
  time_limit: 100
agent:
  envs: 4
  order: in_turn
  epsilon: 0.5
  epsilon_final: 1.0
  warmup: null
  capacity: null
  hidden: [4]
  activation: tanh
  normalise: false
  batch: 4
  updates: 1
  lr: 0.005
  lr_final: 1.0
  tau: 1.0
  target_every: 7
  target_epsilon: 0.0
  double: false
  kind: dqn
  relabel: false
returns: {name: lambda, n: 2, lam: 0.5}
features: {kind: given, learn_w: false}
tasks:
  train:
  - target_0
  - [0.5, 0.5, 0.0]
  validation: []
  held_out: []
  sampling: null
  count: null
library: {source: null, add: null, updates: 8000, limit: null, min_distance: 0.0,
  adapted: null, stored_steps: 0}
eval: {every: 40, episodes: 1, steps: 5, epsilon: 0.03, seed: 0, gpi: true, fit_samples: 20}
device: cpu
execution: eager
checkpoint_seconds: 10.0
logger: {kind: local, project: null, entity: null, group: null, mode: null}
