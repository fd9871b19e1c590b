# A sweep on this machine: a job per core, or per GPU if its jobs use them.
# joblib shares the threads out between the jobs that run at once.
defaults:
  - joblib
batch_size: 1
