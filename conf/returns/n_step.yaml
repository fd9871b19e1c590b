# c = 1, b = v. Biased toward the behaviour policy.
name: n_step
n: 3
