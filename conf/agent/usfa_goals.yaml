# USFA that also learns to reach the places that it has been to, whatever the listed tasks are.
defaults:
  - usfa
  - _self_

draw: goals
spread: 0.1
on_policy: 0.25
