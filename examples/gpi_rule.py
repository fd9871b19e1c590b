"""A GPI rule of your own: `agent.subclass=gpi_rule:SoftGpi`."""

from sfrl.deep.agents.sfdqn import Sfdqn


class SoftGpi(Sfdqn):
    """Prefers an action that several policies like to one that a single policy likes."""

    def __init__(self, blueprint, temperature=0.01):
        super().__init__(blueprint)
        self.temperature = temperature

    def gpi(self, q):  # [..., policy, action] to [..., action]
        return self.temperature * (q / self.temperature).logsumexp(-2)
