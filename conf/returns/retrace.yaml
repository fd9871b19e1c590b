# c = λ min(1, π/μ), b = q. Safe off-policy.
name: retrace
n: 3
lam: 0.9
