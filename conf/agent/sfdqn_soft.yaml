# SFDQN whose heads evaluate soft policies. Their ψ is smoother, so GPI's maximum picks up less
# error, and they do not rush away from a new target.
defaults:
  - sfdqn
  - _self_

target_gpi: false
target_epsilon: 0.88
tau: 0.15
epsilon: 0.7
