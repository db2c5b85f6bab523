"""What an off-policy learner learns from."""

from typing import NamedTuple

from torch import Tensor


class Batch(NamedTuple):
    """Transitions as float32 tensors. Episodes only truncate, so there is no done flag."""

    observation: Tensor  # [agent, batch, input]
    action: Tensor  # [agent, batch, output]
    reward: Tensor  # [agent, batch]
    next_observation: Tensor  # [agent, batch, input]
