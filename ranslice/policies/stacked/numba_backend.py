"""Stacked networks on the CPU, as instructions on a tape.

An agent's activations are `[unit, batch]`, so that vectors run along the batch and no weight
matrix is ever transposed. Within a recorded rule a network adds to the rule's tape. Outside one,
each method records and runs a tape of its own.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from ranslice.arrays import Array
from ranslice.errors import InputError
from ranslice.policies.stacked.network import StackedMLP, padded, zeros
from ranslice.policies.stacked.simd import BIASED, GATED, RELU
from ranslice.policies.stacked.tape_recorder import TapeRecorder, current_tape
from ranslice.policies.stacked.traced import Traced

_TARGET, _ONLINE = range(2)


class _Activations:
    """What enters each layer, `[padded input, padded batch]`."""

    def __init__(self, sizes: tuple[int, ...], batch: int, make: Callable[..., Array]) -> None:
        self.batch = batch
        self.layers = [make(padded(inputs), padded(batch)) for inputs in sizes[:-1]]


class NumbaMLP(StackedMLP):
    """An agent's numbers are the same, bit for bit, in any stack and on any number of cores."""

    recorder = TapeRecorder

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._copies = self._storage.numpy().swapaxes(0, 1)[None]  # [1, agent, copy, parameter]
        self._alone = TapeRecorder()
        self._in_rule = self._outside = self._lasting(0)
        """The activations of the last `forward` in a rule, and of the last outside any."""

    def forward(self, x: Any, more: Any = None) -> Any:
        if tape := current_tape.get():
            self._in_rule = _Activations(self.sizes, x.shape[1], tape.scratch)
            return self._forward(x, more, activations=self._in_rule)[0]
        if self._outside.batch != x.shape[1]:
            self._outside = self._lasting(x.shape[1])
        return self._now(self._forward, x, more, activations=self._outside)[0].clone()

    def predict(self, x: Any, more: Any = None, *, target: bool = False) -> Any:
        copy = _TARGET if target else _ONLINE
        if current_tape.get():
            return self._forward(x, more, copy=copy)[0]
        return self._now(self._forward, x, more, copy=copy)[0].clone()

    def backward(self, dy: Any, *, start: int = 0) -> Any:
        if current_tape.get():
            return self._backward(dy, activations=self._in_rule, start=start)[0]
        return self._now(self._backward, dy, activations=self._outside, start=start)[0].clone()

    def step(self, dy: Any) -> None:
        if current_tape.get():
            self._step(dy, activations=self._in_rule, frozen=self.frozen_layers)
        else:
            self._now(self._step, dy, activations=self._outside, frozen=self.frozen_layers)

    def update_target(self, tau: float = 1.0) -> None:
        if tape := current_tape.get():
            tape.follow(self._copies[:, :, :2], np.full((1, 1, 1, 1), tau, np.float32))
        else:
            self._alone.run(self._follow, np.full((len(self.agents), 1, 1), tau))

    def _now(self, rule: Any, x: Tensor, more: Tensor | None = None, **options: Any) -> Any:
        arrays = (x.numpy(),) if more is None else (x.numpy(), more.numpy())
        return self._alone.run(rule, *arrays, **options)

    def _lasting(self, batch: int) -> _Activations:
        """Room for every agent's activations, so that they last from one tape to the next."""
        return _Activations(self.sizes, batch, lambda *shape: zeros(1, len(self.agents), *shape))

    def _forward(
        self,
        x: Traced,
        more: Traced | None = None,
        *,
        copy: int = _ONLINE,
        activations: _Activations | None = None,
    ) -> tuple[Traced]:
        tape, batch, parts = x.tape, x.shape[1], (x,) if more is None else (x, more)
        wanted = (len(self.agents), batch)
        if any(part.shape[:-1] != wanted for part in parts) or self.sizes[0] != sum(
            part.shape[-1] for part in parts
        ):
            raise InputError("the inputs' shape is not this network's [agent, batch, input]")
        if activations:
            layers = activations.layers
        else:
            layers = [tape.passing(n % 2, self.sizes[n], padded(batch)) for n in range(self.layers)]
        units = x.data
        if activations or more:
            units = layers[0][:, :, : self.sizes[0]]
            for part, start in zip(parts, (0, x.shape[2]), strict=False):
                tape.copy(units[:, :, start : start + part.shape[2]], part.data)
        y = Traced.empty(tape, batch, self.sizes[-1])
        for layer, room in enumerate([*layers[1:], y.data]):
            (weight, bias), out = self._operands(layer, copy), room[:, :, : self.sizes[layer + 1]]
            tape.product(out, weight, units, BIASED if room is y.data else RELU, bias)
            units = out
        return (y,)

    def _backward(self, dy: Traced, *, activations: _Activations, start: int) -> tuple[Traced]:
        delta = self._checked(dy, activations)
        for layer in reversed(range(1, self.layers)):
            delta = self._through(dy, layer, delta, activations)
        matrix = self._operands(0)[0][..., start:].mT
        dx = Traced.empty(dy.tape, dy.shape[1], matrix.shape[2])
        dy.tape.product(dx.data, matrix, delta)
        return (dx,)

    def _step(self, dy: Traced, *, activations: _Activations, frozen: int) -> tuple[()]:
        """Each layer's gradient is made and used at once, so it never leaves the cache."""
        tape, batch, delta = dy.tape, dy.shape[1], self._checked(dy, activations)
        for layer in reversed(range(frozen, self.layers)):
            units, copies = activations.layers[layer], self._copies[:, :, 1:, self._span(layer)]
            samples = tape.passing("samples", batch, units.shape[2])
            gradient = tape.passing("gradient", 1, copies.shape[3])
            d_weight, d_bias = np.split(gradient, [delta.shape[2] * units.shape[2]], axis=3)
            d_weight = d_weight.reshape((-1, 1, delta.shape[2], units.shape[2]), copy=False)
            tape.transpose(samples, units[..., :batch])
            tape.product(d_weight, delta[..., :batch], samples)
            tape.row_sums(d_bias, delta, batch)
            if layer > frozen:
                delta = self._through(dy, layer, delta, activations)
            tape.adam(
                copies,
                gradient,
                self._steps.numpy()[None, :, layer, None, None],
                self._rate.numpy()[None, None, None, None],
            )
        return ()

    def _through(self, dy: Traced, layer: int, delta: Array, activations: _Activations) -> Array:
        """Carry a gradient back through `layer` and the ReLU before it."""
        units = activations.layers[layer][:, :, : self.sizes[layer]]
        below = dy.tape.passing(layer % 2, *units.shape[2:])
        dy.tape.product(below, self._operands(layer)[0].mT, delta, GATED, units)
        return below

    def _follow(self, tau: Traced) -> tuple[()]:
        tau.tape.follow(self._copies[:, :, :2], tau.data)
        return ()

    def _operands(self, layer: int, copy: int = _ONLINE) -> tuple[Array, Array]:
        """A layer's matrix, and its bias as a column."""
        weight, bias = self._layer(self._storage[copy], layer)
        return weight.numpy()[None], bias.numpy()[None, ..., None]

    def _checked(self, dy: Traced, activations: _Activations) -> Array:
        expected = (len(self.agents), activations.batch, self.sizes[-1])
        if dy.shape != expected:
            raise InputError(f"{self.name}: dy has shape {dy.shape}, not {expected}")
        return dy.data
