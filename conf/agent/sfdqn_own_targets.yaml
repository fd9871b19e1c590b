# SFDQN whose heads each learn and play their own task alone. GPI cannot improve on an optimal head,
# and near γ = 1 its maximum picks up the others' errors, which make a policy loop for ever.
defaults:
  - sfdqn
  - _self_

target_gpi: false
gpi_on_own_tasks: false
