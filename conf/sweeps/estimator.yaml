# wandb sweep conf/sweeps/estimator.yaml
# Every estimator, at the n and λ of its file in conf/returns/.
name: sfrl-estimator
program: train.py
method: grid
metric: {name: validation/objective, goal: maximize}
command: ["${env}", "${interpreter}", "${program}", experiment=reacher_sfdqn, runs=3, "${args_no_hyphens}"]
parameters:
  returns:
    values: [one_step, n_step, lambda, gae, q_lambda, watkins, tree_backup, retrace, fading]
