# SFDQN whose heads each learn toward their own greedy action. Near γ = 1, the maximum over all
# heads picks up errors that make a policy loop for ever.
defaults:
  - sfdqn
  - _self_

target_gpi: false
