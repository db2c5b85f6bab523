"""The interface of a stacked network, and the storage and state that its back ends share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ranslice.arrays import Array, State
from ranslice.errors import InputError
from ranslice.streams import Stream

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8
"""Adam's constants (Kingma and Ba, 2015)."""

PADDING = 16
"""Stored rows are a multiple of this many floats: a cache line, and the widest vector."""


def padded(size: int) -> int:
    """`size` rounded up to whole vectors."""
    return -(-size // PADDING) * PADDING


def zeros(*shape: int) -> Array:
    """Float32 zeros that start on a cache line, and whose memory is claimed only once written.

    They are NumPy's because it asks for huge pages, which large stacks need and torch does not.
    """
    spare = np.zeros(math.prod(shape) + PADDING, np.float32)
    start = -spare.ctypes.data // spare.itemsize % PADDING
    return spare[start : start + math.prod(shape)].reshape(shape)


class StackedMLP(ABC):
    """One ReLU perceptron per agent, each with its own target copy and Adam optimiser.

    There is no autograd. A learning rule calls `forward`, works out the gradient `dy` of its
    loss with respect to the result, and passes that to `step` or `backward`. Tensors are
    float32 `[agent, batch, feature]`, with any batch size.

    The state has `weight_0 [agent, out, in]`, `bias_0 [agent, out]` and so on, the same names
    again under `target`, `first_moment` and `second_moment`, Adam's `steps [agent, layer]`, and
    the number `frozen_layers`.
    """

    def __init__(
        self,
        *,
        agents: Sequence[int],
        sizes: Sequence[int],
        learning_rate: float,
        seed: int,
        name: str,
        device: str = "cpu",
    ) -> None:
        """`sizes` runs from inputs to outputs. `seed`, `name` and an agent's id fix its weights."""
        self.agents = tuple(agents)
        self.device = device
        self.sizes = tuple(sizes)
        self.layers = len(sizes) - 1
        self.learning_rate = learning_rate
        self.name = name
        self.frozen_layers = 0

        # A layer is the matrix [out, in + 1], whose last column is the bias, with rows padded
        # by zeros. An agent's layers lie end to end.
        self._shapes = [(outputs, padded(inputs + 1)) for inputs, outputs in pairwise(sizes)]
        self._offsets = np.cumsum([0, *map(math.prod, self._shapes)])
        storage = torch.from_numpy(zeros(4, len(agents), self._offsets[-1])).to(device)
        self._storage = storage  # [copy, agent, parameter]
        self._online, self._target, self._first_moment, self._second_moment = storage
        self._steps = torch.zeros(len(agents), self.layers, dtype=torch.int64, device=device)

        stream = Stream(seed, f"{name} weights", agents)
        for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
            # Uniform within 1 / sqrt(inputs) either way, as in `torch.nn.Linear`.
            values = (2 * stream.uniform(layer, outputs, inputs + 1) - 1) / math.sqrt(inputs)
            self._matrix(self._online, layer).copy_(torch.from_numpy(values))
        self._target.copy_(self._online)

    @abstractmethod
    def forward(self, x: Tensor, more: Tensor | None = None) -> Tensor:
        """The outputs for `x` with `more` appended. Remembered for `backward` and `step`."""

    @abstractmethod
    def predict(self, x: Tensor, more: Tensor | None = None, *, target: bool = False) -> Tensor:
        """Like `forward`, but not remembered, and optionally by the target copy."""

    @abstractmethod
    def backward(self, dy: Tensor, *, start: int = 0) -> Tensor:
        """The gradient at the last `forward`'s inputs, from `start` on. No weight changes."""

    @abstractmethod
    def step(self, dy: Tensor) -> None:
        """Propagate `dy` back through the last `forward`, and take one Adam step downhill."""

    @abstractmethod
    def update_target(self, tau: float = 1.0) -> None:
        """Move the target copy the fraction `tau` of the way to the learning weights."""

    @property
    def frozen_layers(self) -> int:
        """How many layers, counted from the input, `step` leaves as they are."""
        return self._frozen_layers

    @frozen_layers.setter
    def frozen_layers(self, count: int) -> None:
        if not 0 <= count <= self.layers:
            raise InputError(
                f"frozen_layers: must be 0 to {self.layers} for the {self.name} (got {count})"
            )
        self._frozen_layers = count

    def state_dict(self) -> State:
        def export(flat: Tensor) -> dict[str, Array]:
            return {name: view.cpu().numpy().copy() for name, view in self._named(flat).items()}

        return {
            **export(self._online),
            "target": export(self._target),
            "first_moment": export(self._first_moment),
            "second_moment": export(self._second_moment),
            "steps": self._steps.cpu().numpy().copy(),
            "frozen_layers": self.frozen_layers,
        }

    def load_state_dict(self, state: State) -> None:
        parts = (state, state["target"], state["first_moment"], state["second_moment"])
        copies = [(f"{self.name} steps", self._steps, state["steps"])]
        for flat, part in zip(self._storage, parts, strict=True):
            for name, view in self._named(flat).items():
                copies.append((f"{self.name} {name}", view, part.get(name)))
        for name, view, saved in copies:
            if np.shape(saved) != view.shape:
                raise InputError(
                    f"{name}: the saved shape is {np.shape(saved)}, not {tuple(view.shape)}"
                )
        self.frozen_layers = state["frozen_layers"]
        for _, view, saved in copies:
            view.copy_(torch.tensor(saved))

    def __reduce__(self) -> tuple[Any, ...]:
        # Copying the attributes one by one would cut the views loose from their storage.
        names = ("agents", "sizes", "learning_rate", "name", "device")
        options = {name: getattr(self, name) for name in names}
        return partial(type(self), seed=0, **options), (), self.state_dict()

    def __setstate__(self, state: State) -> None:
        self.load_state_dict(state)

    def _matrix(self, flat: Tensor, layer: int) -> Tensor:
        """A view `[agent, out, in + 1]` of one layer of `flat [agent, parameter]`."""
        block = flat[:, self._offsets[layer] : self._offsets[layer + 1]]
        return block.unflatten(1, self._shapes[layer])[..., : self.sizes[layer] + 1]

    def _named(self, flat: Tensor) -> dict[str, Tensor]:
        views = {}
        for layer in range(self.layers):
            matrix = self._matrix(flat, layer)
            views[f"weight_{layer}"], views[f"bias_{layer}"] = matrix[..., :-1], matrix[..., -1]
        return views
