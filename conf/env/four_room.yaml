# The four-room world: FourRoomSettings in sfrl/envs/four_room.py
defaults:
  - /defaults/four_room@_here_
