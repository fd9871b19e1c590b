# v + Σ (γλ)^l δ, which is the same target as lambda.
name: gae
n: 2
lam: 0.5
