"""A loss term of your own: `agent.subclass=extra_loss:SmoothSfdqn`."""

from sfrl.deep.agents.sfdqn import Sfdqn


class SmoothSfdqn(Sfdqn):
    """Also keeps ψ from changing much between one state and the next."""

    def __init__(self, blueprint, weight=0.01):
        super().__init__(blueprint)
        self.weight = weight

    def losses(self, batch):
        change = self.psi(batch.next_obs) - self.psi(batch.obs)  # [run, batch, head, action, φ]
        return super().losses(batch) | {"smooth": self.weight * change.square()}
