# @package _global_
# A DQN that is told the target's coordinates, tuned as SFDQN was.
defaults:
  - override /agent: dqn

steps: 200000
gamma: 0.8
