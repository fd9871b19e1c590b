# A sweep on this machine. joblib shares the threads out between the jobs that run at once.
defaults:
  - joblib
batch_size: 1
