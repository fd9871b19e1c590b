# wandb sweep conf/sweeps/lambda.yaml
# Only estimators that have a λ: one_step is λ = 0, and n_step is `lambda` at λ = 1.
name: sfrl-lambda
program: sfrl.cli.train
method: grid
metric: {name: validation/objective, goal: maximize}
command: ["${env}", "${interpreter}", -m, "${program}", experiment=reacher_sfdqn, runs=3, "${args_no_hyphens}"]
parameters:
  returns:
    values: [lambda, q_lambda, retrace]
  returns.n:
    value: 5
  returns.lam:
    values: [0.0, 0.3, 0.6, 0.8, 0.95, 1.0]
