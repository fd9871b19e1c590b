# A sweep as a Slurm array. A job that is pre-empted or out of time saves, requeues and resumes.
defaults:
  - submitit_slurm
name: sfrl
gres: gpu:1
cpus_per_task: 4
mem_gb: 16
timeout_min: 240
signal_delay_s: 120
max_num_timeout: 20
additional_parameters: {requeue: true}
