defaults:
  - app/common
  - _self_
  - override hydra/job_logging: none

run_dir: null
out: null  # where the results' folder is made; null is in the run's, or else under outputs/
run: null  # one run's number, from 0; null is all of them
device: cpu
fit: false  # know the tasks only by their rewards, and report the fit's R²
video: false
env: {factory: null}  # module:name, for a run whose environment came from a function

# null keeps what the run was trained with.
tasks: {train: null, validation: null, held_out: null}
eval:
  episodes: null
  steps: null
  epsilon: null
  seed: null
  gpi: null
  candidates: null
  fit_samples: null
  weights: null
  reference_point: null

hydra:
  help:
    template: |
      Evaluate a trained run on any tasks: sfrl-evaluate run_dir=DIR [key=value ...]

      $CONFIG
