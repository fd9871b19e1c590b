experiment: gymnasium_sfdqn
seed: 0
runs: 2
steps: 80
schedule_steps: 80
gamma: 0.95
env:
  kind: gymnasium
  id: test/Ring-v0
  factory: null
  kwargs: {}
  features: auto
  feature_names: null
  action_grid: 3
  time_limit: null
agent:
  kind: sfdqn
  subclass: null
  subclass_kwargs: {}
  envs: 4
  order: together
  epsilon: 0.5
  epsilon_final: 1.0
  warmup: null
  capacity: null
  torso: null
  torso_kwargs: {}
  bins: 2
  hidden: [4]
  activation: relu
  layer_norm: false
  normalise: true
  batch: 4
  updates: 1
  lr: 0.005
  lr_final: 0.01
  tau: 0.05
  target_every: 1
  target_epsilon: 0.0
  double: false
  shared: true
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
dataset: {source: null, updates: 8000, transitions: 0, checksum: null}
eval: {every: 40, episodes: 1, steps: 5, epsilon: 0.0, seed: 0, gpi: true, fit_samples: 20,
  weights: 4, reference_point: null}
stated:
  keys: [agent.batch, agent.bins, agent.envs, agent.hidden, agent.kind, device, env.id,
    env.kind, eval.episodes, eval.every, eval.fit_samples, eval.steps, eval.weights,
    features.kind, features.learn_w, runs, steps, tasks.train]
  choices: {}
  files: {}
device: cpu
execution: auto
checkpoint_seconds: 10.0
logger: {kind: local, project: null, entity: null, group: null, mode: null}
