# c = λ while actions are greedy, b = q. Safe off-policy; needs a greedy target.
name: watkins
n: 3
lam: 0.9
