# Exact off-policy.
name: one_step
