# c = λπ, b = q. Safe off-policy.
name: tree_backup
n: 3
lam: 0.9
