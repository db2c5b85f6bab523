"""Stacked networks as batched matrix products, on any torch device."""

import torch
from torch import Tensor

from ranslice.policies.stacked.network import BETA_1, BETA_2, EPSILON, StackedMLP


class TorchMLP(StackedMLP):
    """Each layer of all agents is one `baddbmm`."""

    _inputs: list[Tensor]
    """What entered each layer in the last `forward`."""

    def forward(self, x: Tensor, more: Tensor | None = None) -> Tensor:
        *self._inputs, y = self._activations(self._online, x, more)
        return y

    def predict(self, x: Tensor, more: Tensor | None = None, *, target: bool = False) -> Tensor:
        return self._activations(self._target if target else self._online, x, more)[-1]

    def backward(self, dy: Tensor, *, start: int = 0) -> Tensor:
        for layer in reversed(range(self.layers)):
            dy = self._through(layer, dy)
        return dy[..., start:]

    def step(self, dy: Tensor) -> None:
        for layer in reversed(range(self.frozen_layers, self.layers)):
            gradient = torch.cat([dy.mT @ self._inputs[layer], dy.sum(1)[..., None]], dim=-1)
            if layer > self.frozen_layers:
                dy = self._through(layer, dy)
            self._adam(layer, gradient)

    def update_target(self, tau: float = 1.0) -> None:
        self._target.lerp_(self._online, tau)

    def _activations(self, flat: Tensor, x: Tensor, more: Tensor | None) -> list[Tensor]:
        activations = [torch.cat([x] if more is None else [x, more], dim=-1)]
        for layer in range(self.layers):
            matrix = self._matrix(flat, layer).mT  # [agent, in + 1, out]
            y = torch.baddbmm(matrix[:, -1:], activations[-1], matrix[:, :-1])
            activations.append(y.relu_() if layer < self.layers - 1 else y)
        return activations

    def _through(self, layer: int, dy: Tensor) -> Tensor:
        """Carry a gradient back through `layer` and the ReLU before it."""
        dx = dy @ self._matrix(self._online, layer)[..., :-1]
        return dx.mul_(self._inputs[layer] > 0) if layer else dx

    def _adam(self, layer: int, gradient: Tensor) -> None:
        steps = self._steps[:, layer, None, None].add_(1).double()
        first = self._matrix(self._first_moment, layer).lerp_(gradient, 1 - BETA_1)
        second = self._matrix(self._second_moment, layer).lerp_(gradient.square(), 1 - BETA_2)
        rate = (self.learning_rate / (1 - BETA_1**steps)).float()
        spread = (second / (1 - BETA_2**steps).float()).sqrt_().add_(EPSILON)
        self._matrix(self._online, layer).sub_(rate * first / spread)
