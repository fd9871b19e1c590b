experiment: python
seed: 0
runs: 2
steps: 80
schedule_steps: 80
gamma: 0.65
env:
  kind: gymnasium
  id: test/Ring-v0
  kwargs: {}
  features: auto
  feature_names: null
  action_grid: 3
  time_limit: null
agent:
  envs: 4
  order: together
  epsilon: 0.5
  epsilon_final: 1.0
  warmup: null
  capacity: null
  hidden: [4]
  activation: relu
  normalise: true
  batch: 4
  updates: 1
  lr: 0.005
  lr_final: 0.01
  tau: 0.05
  target_every: 1
  target_epsilon: 0.0
  double: false
  kind: sfdqn
  shared: true
  bins: 2
  gpi: true
  target_gpi: true
  blends: false
  blend_neighbours: 1
  blend_repulsion: 1.3
returns: {name: lambda, n: 2, lam: 0.5}
features: {kind: given, learn_w: true}
tasks:
  train: [feature_0, feature_4]
  validation: [feature_0, feature_1, feature_2, feature_3, feature_4]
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
