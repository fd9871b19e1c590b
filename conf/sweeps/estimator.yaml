# wandb sweep conf/sweeps/estimator.yaml
# Every estimator, at the n and λ of its file in conf/returns/.
name: sfrl-estimator
program: sfrl.cli.train
method: grid
metric: {name: validation/objective, goal: maximize}
command: ["${env}", "${interpreter}", -m, "${program}", experiment=reacher_sfdqn, runs=3, "${args_no_hyphens}"]
parameters:
  returns:
    values: [one_step, n_step, lambda, gae, q_lambda, watkins, tree_backup, retrace, fading]
