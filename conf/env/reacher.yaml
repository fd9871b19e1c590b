# The two-joint reacher: ReacherSettings in sfrl/envs/reacher_settings.py
defaults:
  - /defaults/reacher@_here_
