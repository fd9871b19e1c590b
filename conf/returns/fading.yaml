# Peng's λ-return, which turns into tree backup over four fifths of the schedule.
name: fading
n: 5
lam: 0.9
