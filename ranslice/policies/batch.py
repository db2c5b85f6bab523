"""What an off-policy learner learns from."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ranslice.arrays import Array


class Batch(NamedTuple):
    """Transitions as float32 tensors. Episodes only truncate, so there is no done flag."""

    observation: Tensor  # [agent, batch, input]
    action: Tensor  # [agent, batch, output]
    reward: Tensor  # [agent, batch]
    next_observation: Tensor  # [agent, batch, input]


def to_tensor(values: Array, device: str) -> Tensor:
    """A float32 copy of `values` on `device`, at half the cost of `torch.tensor`."""
    return torch.from_numpy(np.array(values, np.float32, order="C")).to(device)
