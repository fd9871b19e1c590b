experiment: python
seed: 0
runs: 1
steps: 9000
schedule_steps: 12000
gamma: 0.95
env: {kind: four_room, solid_walls: false}
agent:
  basis: {kind: radial, size: 3, width: 0.2, tilings: 8}
  target_epsilon: 0.0
  kind: linear
  algorithm: sfql
  local_inventory: false
  method: watkins
  lam: 0.0
  step_size: 0.1
  epsilon: 0.8
  initial_q_weight: 0.0
  reuse_probability: 0.3
  reuse_sharpness: 10.0
  gpi: true
  w_step_size: 0.05
  initial_w: 0.5
  w_refresh: 50
  library_size: null
  library_distance: 0.0
  learned_features: {size: 3, tasks: 2, zero_reward_share: 0.25, updates: 200000,
    step_size: 0.3}
returns: null
features: null
tasks:
  train: []
  validation: []
  held_out: []
  sampling: null
  count: 3
library: {source: null, add: null, updates: 8000, limit: null, min_distance: 0.0,
  adapted: null, stored_steps: 0}
eval: {every: 6000, episodes: 1, steps: 5, epsilon: 0.03, seed: 0, gpi: true, fit_samples: 20}
device: cpu
execution: eager
checkpoint_seconds: 10.0
logger: {kind: local, project: null, entity: null, group: null, mode: null}
