# @package _global_
# USFA on any Gymnasium environment: set env.id. It trains on weights drawn from the simplex.
defaults:
  - /app/gymnasium
  - override /env: gymnasium
  - override /agent: usfa
  - override /returns: fading

agent:
  draw: simplex
