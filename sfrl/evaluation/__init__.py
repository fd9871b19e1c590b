"""How well a policy plays: rollouts, scores and what is shown of them."""
