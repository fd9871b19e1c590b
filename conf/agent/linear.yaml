# QL, PRQL and SFQL: TransferSettings in sfrl/linear/settings.py
defaults:
  - /defaults/linear@_here_
