# SFDQN that chooses its own source tasks: SfolsSettings in sfrl/deep/settings/sfols.py
defaults:
  - /defaults/sfols@_here_
