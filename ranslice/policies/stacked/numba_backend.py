"""Stacked networks on the CPU: one compiled call takes each agent through all its layers.

An agent's activations are one matrix `[unit, batch]`, so that vectors run along the batch and no
weight matrix is ever transposed. Layer `l` reads the rows from `starts[l]` on: its inputs, and
then a row of ones for the bias.
"""

from typing import Any

import numpy as np
import torch
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.lib.stride_tricks import as_strided
from torch import Tensor

from ranslice.arrays import Array
from ranslice.errors import InputError
from ranslice.policies.stacked.network import BETA_1, BETA_2, EPSILON, StackedMLP, padded, zeros
from ranslice.policies.stacked.simd import GATED, LINEAR, RELU, Matrix, matmul, transpose

_Flat = types.float32[::1]
_Table = types.int64[:, ::1]
_Stack = types.float32[:, :, :]
_Parameters = types.float32[:, ::1]

_TINY = np.float32(1e-30)
"""Moments below this become zero. An idle unit's would decay into slow denormal numbers."""


@intrinsic
def _borrow(_: Any, arrays: Any) -> Any:
    """A kernel's argument `arrays` without their owners, which its caller keeps alive.

    Slices of these count no references. The counts are atomic, and cost a tenth of an update.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        views = []
        for kind, value in zip(arrays, cgutils.unpack_tuple(builder, arguments[0]), strict=True):
            view = context.make_array(kind)(context, builder, value)
            view.meminfo = view.meminfo.type(None)
            views.append(view._getvalue())
        return context.make_tuple(builder, arrays, views)

    return arrays(arrays), generate


@njit(Matrix(_Flat, _Table, types.intp), cache=True)
def _layer(flat: Array, layout: Array, layer: int) -> Array:
    """One layer `[out, padded in + 1]` of an agent's parameters."""
    sizes, starts, offsets = layout[0], layout[1], layout[2]
    width = starts[layer + 1] - starts[layer]
    shape = (sizes[layer + 1], width)
    return as_strided(flat[offsets[layer] :], shape, (width * flat.itemsize, flat.itemsize))


@njit(types.void(_Parameters, _Table, _Stack, _Stack, _Stack, _Stack), cache=True)
def _forward(weights: Array, layout: Array, units: Array, x: Array, more: Array, y: Array) -> None:
    """Fill `y`. `units` has a matrix for each agent, or one that they all use in turn."""
    weights, layout, units, x, more, y = _borrow((weights, layout, units, x, more, y))
    sizes, starts = layout[0], layout[1]
    last = len(sizes) - 1
    if x.shape != (len(y), y.shape[1], sizes[0] - more.shape[2]) or (
        more.shape[2] and more.shape[:2] != x.shape[:2]
    ):
        raise InputError("the inputs' shape is not this network's [agent, batch, input]")
    for agent in range(len(weights)):
        own = units[agent % len(units)]
        transpose(own, x[agent])
        transpose(own[x.shape[2] :], more[agent])
        for layer in range(last):
            out = own[starts[layer + 1] : starts[layer + 1] + sizes[layer + 1]]
            matrix = _layer(weights[agent], layout, layer)[:, : sizes[layer] + 1]
            matmul(out, matrix, own[starts[layer] :], RELU if layer + 1 < last else LINEAR, out)
        transpose(y[agent], own[starts[last] : starts[last] + sizes[last], : y.shape[1]])


@njit(types.void(_Flat, _Table, Matrix, Matrix, Matrix, types.intp), cache=True)
def _propagate(
    weights: Array, layout: Array, units: Array, dy: Array, deltas: Array, lowest: int
) -> None:
    """Fill `deltas` with the gradient at one agent's `units`, down to layer `lowest`'s inputs."""
    sizes, starts = layout[0], layout[1]
    transpose(deltas[starts[-1] :], dy)
    for layer in range(len(sizes) - 2, lowest - 1, -1):
        out = deltas[starts[layer] : starts[layer] + sizes[layer]]
        matrix, above = _layer(weights, layout, layer), deltas[starts[layer + 1] :]
        matmul(out, matrix.T, above, GATED, units[starts[layer] :])


@njit(types.void(_Parameters, _Table, _Stack, Matrix, _Stack, _Stack), cache=True)
def _backward(
    weights: Array, layout: Array, units: Array, deltas: Array, dy: Array, dx: Array
) -> None:
    """Fill `dx`, which may cover only the last inputs."""
    weights, layout, units, deltas, dy, dx = _borrow((weights, layout, units, deltas, dy, dx))
    inputs, (_, batch, wanted) = layout[0, 0], dx.shape
    for agent in range(len(weights)):
        _propagate(weights[agent], layout, units[agent], dy[agent], deltas, 1)
        matrix, out = _layer(weights[agent], layout, 0).T[inputs - wanted :], deltas[:wanted]
        matmul(out, matrix, deltas[layout[1, 1] :], LINEAR, out)
        transpose(dx[agent], out[:, :batch])


@njit(
    types.void(_Flat, _Flat, _Flat, _Flat, types.float64, types.int64),
    cache=True,
    error_model="numpy",
    fastmath={"contract"},
)
def _adam(
    weights: Array, first: Array, second: Array, gradient: Array, rate: float, steps: int
) -> None:
    """Adam with its bias corrections moved out of the loop (Kingma and Ba, section 2)."""
    correction = np.sqrt(1 - BETA_2**steps)
    size = np.float32(rate * correction / (1 - BETA_1**steps))
    epsilon, zero = np.float32(EPSILON * correction), np.float32(0)
    for i in range(len(gradient)):
        mean = first[i] + np.float32(1 - BETA_1) * (gradient[i] - first[i])
        square = second[i] + np.float32(1 - BETA_2) * (gradient[i] * gradient[i] - second[i])
        first[i] = zero if abs(mean) < _TINY else mean
        second[i] = zero if square < _TINY else square
        weights[i] -= size * mean / (np.sqrt(square) + epsilon)


@njit(
    types.void(
        *(_Parameters, _Parameters, _Parameters, _Table, _Table),
        *(_Stack, Matrix, Matrix, _Flat, _Stack, types.float64, types.intp),
    ),
    cache=True,
)
def _step(
    weights: Array,
    first: Array,
    second: Array,
    steps: Array,
    layout: Array,
    units: Array,
    deltas: Array,
    samples: Array,
    gradient: Array,
    dy: Array,
    rate: float,
    frozen: int,
) -> None:
    """Each agent's gradient is made and used at once, so it never leaves the cache."""
    weights, first, second, layout, dy = _borrow((weights, first, second, layout, dy))
    units, deltas, samples, gradient = _borrow((units, deltas, samples, gradient))
    sizes, starts, offsets = layout[0], layout[1], layout[2]
    batch = dy.shape[1]
    for agent in range(len(weights)):
        _propagate(weights[agent], layout, units[agent], dy[agent], deltas, frozen + 1)
        for layer in range(frozen, len(sizes) - 1):
            inputs = samples[:, starts[layer] :]
            transpose(inputs, units[agent, starts[layer] : starts[layer] + sizes[layer], :batch])
            out = _layer(gradient, layout, layer)
            matmul(out, deltas[starts[layer + 1] :, :batch], inputs, LINEAR, out)
            steps[agent, layer] += 1
            part = slice(offsets[layer], offsets[layer + 1])
            own = weights[agent][part], first[agent][part], second[agent][part]
            _adam(*own, gradient[part], rate, steps[agent, layer])


@njit(types.void(_Parameters, _Parameters, types.float32), cache=True)
def _follow(target: Array, weights: Array, tau: float) -> None:
    keep = np.float32(1) - tau
    for agent in range(len(target)):
        for i in range(target.shape[1]):
            target[agent, i] = weights[agent, i] + keep * (target[agent, i] - weights[agent, i])


def _result(agents: int, batch: int, features: int) -> Array:
    """An empty `[agent, batch, feature]` laid out along the batch, like the activations."""
    return np.empty((agents, features, batch), np.float32).swapaxes(1, 2)


class _Workspace:
    """The buffers for one batch size, with the bias's ones in place."""

    def __init__(self, layout: Array, matrices: int, batch: int) -> None:
        sizes, starts, _ = layout
        self.batch = batch
        units, ones = starts[-1] + sizes[-1], (starts + sizes)[:-1]
        self.units = zeros(matrices, units, padded(batch))
        self.units[:, ones] = 1
        self.deltas = zeros(units, padded(batch))
        self.samples = zeros(batch, starts[-1])  # an agent's units, transposed
        self.samples[:, ones] = 1


class NumbaMLP(StackedMLP):
    """Runs on one thread. An agent's numbers are the same, bit for bit, in any stack."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        starts = np.cumsum([0, *(width for _, width in self._shapes)])
        self._layout = np.array([self.sizes, starts, self._offsets], np.int64)
        self._weights, self._target_weights, *self._moments = self._storage.numpy()
        self._counts = self._steps.numpy()
        self._gradient = zeros(self._offsets[-1])
        self._nothing = zeros(len(self._weights), 0, 0)
        self._remembered = _Workspace(self._layout, 0, 0)
        self._passing: dict[bool, _Workspace] = {}  # Acting and targets differ in batch size.

    def forward(self, x: Tensor, more: Tensor | None = None) -> Tensor:
        if self._remembered.batch != x.shape[1]:
            self._remembered = _Workspace(self._layout, len(self._weights), x.shape[1])
        return self._run(self._weights, self._remembered, x, more)

    def predict(self, x: Tensor, more: Tensor | None = None, *, target: bool = False) -> Tensor:
        space = self._passing.get(target)
        if space is None or space.batch != x.shape[1]:
            space = self._passing[target] = _Workspace(self._layout, 1, x.shape[1])
        return self._run(self._target_weights if target else self._weights, space, x, more)

    def backward(self, dy: Tensor, *, start: int = 0) -> Tensor:
        space = self._remembered
        dx = _result(len(self._weights), space.batch, len(range(self.sizes[0])[start:]))
        _backward(self._weights, self._layout, space.units, space.deltas, self._checked(dy), dx)
        return torch.from_numpy(dx)

    def step(self, dy: Tensor) -> None:
        space = self._remembered
        _step(
            *(self._weights, *self._moments, self._counts, self._layout),
            *(space.units, space.deltas, space.samples, self._gradient),
            *(self._checked(dy), self.learning_rate, self.frozen_layers),
        )

    def update_target(self, tau: float = 1.0) -> None:
        _follow(self._target_weights, self._weights, tau)

    def _run(self, weights: Array, space: _Workspace, x: Tensor, more: Tensor | None) -> Tensor:
        left, right = x.numpy(), self._nothing if more is None else more.numpy()
        y = _result(len(weights), space.batch, self.sizes[-1])
        _forward(weights, self._layout, space.units, left, right, y)
        return torch.from_numpy(y)

    def _checked(self, dy: Tensor) -> Array:
        values = dy.numpy()
        expected = (len(self._weights), self._remembered.batch, self.sizes[-1])
        if values.shape != expected:
            raise InputError(f"{self.name}: dy has shape {values.shape}, not {expected}")
        return values
