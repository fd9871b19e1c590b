# The four-room world: FourRoomSettings in sfrl/envs/four_room/__init__.py
defaults:
  - /defaults/four_room@_here_
