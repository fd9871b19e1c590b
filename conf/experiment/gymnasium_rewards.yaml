# @package _global_
# Tasks that are keyword arguments of one Gymnasium environment, and known only by their rewards:
# set env.id, tasks.train and tasks.held_out.
defaults:
  - /app/gymnasium
  - override /env: gymnasium
  - override /agent: usfa_goals
  - override /returns: one_step
  - override /features: learned

steps: 120000
gamma: 0.9
env:
  features: task
features:
  width: 48
  slope: 8.0
agent:
  # Most of what it learns is for other tasks than the one that is played.
  epsilon: 0.4
  epsilon_final: 1.0
  priority: 0.0
  value_loss: 0.0
  target_epsilon: 0.6
