# Harutyunyan's Q(λ): c = λ, b = q. Converges near the behaviour policy, or for small λ.
name: q_lambda
n: 3
lam: 0.5
