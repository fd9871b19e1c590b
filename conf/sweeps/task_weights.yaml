# wandb sweep conf/sweeps/task_weights.yaml
# Which tasks to train on, and how to share the experience. Validation stays the standard four
# training targets, and no task here has weight on a held-out target.
name: sfrl-task-weights
program: sfrl.cli.train
method: grid
metric: {name: validation/objective, goal: maximize}
command: ["${env}", "${interpreter}", -m, "${program}", experiment=reacher_sfdqn, runs=3, "${args_no_hyphens}"]
parameters:
  tasks.train:
    values:
      - [target_0, target_1, target_2, target_3]
      - - [0.75, 0, 0.25, 0, 0, 0, 0, 0, 0, 0, 0, 0]
        - [0, 0.75, 0, 0.25, 0, 0, 0, 0, 0, 0, 0, 0]
        - [0, 0.25, 0.75, 0, 0, 0, 0, 0, 0, 0, 0, 0]
        - [0.25, 0, 0, 0.75, 0, 0, 0, 0, 0, 0, 0, 0]
      - - [1, -0.5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
        - [-0.5, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
        - [0, 0, 1, -0.5, 0, 0, 0, 0, 0, 0, 0, 0]
        - [0, 0, -0.5, 1, 0, 0, 0, 0, 0, 0, 0, 0]
  tasks.sampling:
    values:
      - [1, 1, 1, 1]
      - [4, 2, 1, 1]
      - [1, 0, 0, 0]
