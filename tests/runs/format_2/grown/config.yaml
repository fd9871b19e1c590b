experiment: reacher_sfdqn
seed: 0
runs: 1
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
  bins: null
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
features: {kind: given, learn_w: false}
tasks:
  train: [target_0, target_1, target_2]
  validation: [target_0, target_1, target_2]
  held_out: []
  sampling: null
  count: null
library:
  source: source
  add: [target_2]
  updates: 5
  limit: null
  min_distance: 0.0
  adapted: [target_2]
  stored_steps: 80
dataset: {source: null, updates: 8000, transitions: 0, checksum: null}
eval: {every: 40, episodes: 1, steps: 5, epsilon: 0.03, seed: 0, gpi: true, fit_samples: 20,
  weights: 4, reference_point: null}
stated:
  keys: [agent.batch, agent.envs, agent.hidden, agent.kind, device, env.kind, env.targets,
    eval.episodes, eval.every, eval.fit_samples, eval.steps, eval.weights, library.add,
    library.source, library.updates, steps]
  choices: {}
  files: {}
device: cpu
execution: auto
checkpoint_seconds: 10.0
logger: {kind: local, project: null, entity: null, group: null, mode: null}
