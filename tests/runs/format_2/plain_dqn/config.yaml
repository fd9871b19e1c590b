experiment: reacher_sfdqn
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
  kind: dqn
  subclass: null
  subclass_kwargs: {}
  envs: 4
  order: in_turn
  epsilon: 0.5
  epsilon_final: 1.0
  warmup: null
  capacity: null
  torso: null
  torso_kwargs: {}
  bins: null
  hidden: [4]
  activation: tanh
  layer_norm: false
  normalise: false
  batch: 4
  updates: 1
  lr: 0.005
  lr_final: 1.0
  tau: 1.0
  target_every: 7
  target_epsilon: 0.0
  double: false
  relabel: false
  goal: peak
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
dataset: {source: null, updates: 8000, transitions: 0, checksum: null}
eval: {every: 40, episodes: 1, steps: 5, epsilon: 0.03, seed: 0, gpi: true, fit_samples: 20,
  weights: 4, reference_point: null}
stated:
  keys: [agent.activation, agent.batch, agent.envs, agent.hidden, agent.kind, agent.lr_final,
    agent.normalise, agent.order, agent.relabel, agent.target_every, agent.tau, device,
    env.kind, env.targets, eval.episodes, eval.every, eval.fit_samples, eval.steps,
    eval.weights, runs, steps, tasks.held_out, tasks.train, tasks.validation]
  choices: {}
  files: {}
device: cpu
execution: auto
checkpoint_seconds: 10.0
logger: {kind: local, project: null, entity: null, group: null, mode: null}
