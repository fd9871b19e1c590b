# Peng's truncated λ-return: c = λ, b = v. Biased toward the behaviour policy.
name: lambda
n: 2
lam: 0.5
