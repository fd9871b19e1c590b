# A grid over λ and step size: StudySettings in sfrl/linear/settings.py
defaults:
  - /defaults/trace_study@_here_
