# @package _global_
# What the experiments for any Gymnasium environment share.
steps: 150000
gamma: 0.95
agent:
  envs: 16
  epsilon: 0.1
  epsilon_final: 0.3
  hold: 20
  scouts: 0.125
  layer_norm: true
  one_hot: true
  dueling: true
  batch: 128
  tau: 0.2
  lr: 3.0e-3
  priority: 1.0
  value_loss: 1.0
eval:
  epsilon: 0.0

# In place of the above, where each joint chooses for itself. What you state yourself still wins.
for_joints:
  steps: 500000
  # A trace that is cut whenever any joint explores would seldom pass one step.
  returns: {name: n_step, n: 3}
  agent:
    epsilon: 0.2
    epsilon_final: 0.2
    nearby: true
    hold: 1
    horizons: 2.0
    hidden: [256, 256]
    batch: 160
    updates: 2
    tau: 0.15
    lr: 2.0e-3
    value_loss: 4.0
    priority: 0.0
    recency: 1.0
    target_epsilon: 0.25
