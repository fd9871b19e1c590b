# Settings and their defaults are the classes in sfrl/runs/config.py; docs/configuration.md lists them.
defaults:
  - defaults/train
  - app/common
  - _self_
  - env: reacher
  - agent: sfdqn
  - returns: lambda
  - features: given
  - logger: local
  - experiment: reacher_sfdqn
  - override hydra/job_logging: none
  - override hydra/launcher: cores

experiment: ${hydra:runtime.choices.experiment}
run_dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}

hydra:
  callbacks:
    keep_users_file: {_target_: sfrl.cli.sweep_folder.KeepUsersFile}
    one_job_per_gpu: {_target_: sfrl.cli.sweep_gpus.OneJobPerGpu}
  sweep:
    dir: ${run_dir}
    subdir: ${hydra.job.num}
  help:
    template: |
      Train an agent: sfrl-train experiment=NAME [key=value ...]
      Add -m and lists such as returns.lam=0,0.5,1 for a sweep.

      $APP_CONFIG_GROUPS
      Settings:

      $CONFIG
