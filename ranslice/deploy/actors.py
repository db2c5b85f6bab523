"""Each method's frozen policy as one torch module, made from the parts that it trained with."""

from collections.abc import Callable
from functools import singledispatch
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from ranslice.arrays import Floats
from ranslice.envs.kpis import LOAD, REQUIRED_RATE, THROUGHPUT, USERS
from ranslice.methods.on_policy import OnPolicy
from ranslice.policies.inputs import NeedInputs
from ranslice.policies.stacked import StackedMLP
from ranslice.trainers.controller import Controller
from ranslice.trainers.dirp import DIRP
from ranslice.trainers.dqn import CellDQN

Step = Callable[[Tensor], Tensor]
_NEED_FIELDS = (USERS, THROUGHPUT, LOAD, REQUIRED_RATE)


class Actor(torch.nn.Module):
    """`forward(table, *more)` turns a `[field, cell, slice]` KPI table into `[cell, slice]` shares.

    `more` is `cell [cell]`, each row's position in the run, if `cells` is "own".
    """

    fields: list[int]
    """The KPI fields that it reads."""
    cells: Literal["any", "own", "all"]
    """Whether it serves any cells, any of the run's own, or only all of those together."""
    memory_slots: int = 1
    """The latest slots that a decision depends on."""


class StackedActor(Actor):
    """Scales the KPIs, passes each cell's through its row of a stack, and reads off the shares."""

    def __init__(
        self, fields: list[int], inputs: Step, network: StackedMLP, shares: Step, *, per_cell: bool
    ) -> None:
        super().__init__()
        self.fields, self.cells = sorted({*fields, *_NEED_FIELDS}), "own" if per_cell else "any"
        self._inputs, self._shares = inputs, shares
        state, layers = network.state_dict(), range(network.layers)
        self.weights = torch.nn.ParameterList(  # [agent, in, out]
            torch.from_numpy(state[f"weight_{layer}"]).mT.contiguous() for layer in layers
        )
        self.biases = torch.nn.ParameterList(  # [agent, 1, out]
            torch.from_numpy(state[f"bias_{layer}"][:, None]) for layer in layers
        )

    def forward(self, table: Tensor, cell: Tensor | None = None) -> Tensor:
        values = self._inputs(table)[:, None]  # [cell, 1, input]
        for layer, parts in enumerate(zip(self.weights, self.biases, strict=True)):
            weight, bias = (p[0] if cell is None else p.index_select(0, cell) for p in parts)
            values = (values.relu() if layer else values) @ weight + bias
        return self._shares(values)


@singledispatch
def actor_of(controller: Controller) -> Actor | None:
    """The controller's frozen policy, or None if its decisions do not come from a network alone."""
    return None


@actor_of.register
def _(controller: DIRP) -> Actor:
    learner, inputs, slices = controller.learner, controller.inputs, controller.task.slices

    def shares(logits: Tensor) -> Tensor:
        return learner._squash(logits)[:, 0, :slices]  # what follows them is headroom

    fields, per_cell = inputs.fields.tolist(), controller.per_cell
    return StackedActor(fields, inputs, learner.actor, shares, per_cell=per_cell)


@actor_of.register
def _(controller: CellDQN) -> Actor:
    learner, inputs, best = controller.learner, controller.inputs, _best_of(controller.splits)

    def shares(outputs: Tensor) -> Tensor:
        return best(learner._values(outputs))

    return StackedActor(inputs.fields.tolist(), inputs, learner.network, shares, per_cell=True)


@actor_of.register
def _(controller: OnPolicy) -> Actor:
    need = NeedInputs()

    def inputs(table: Tensor) -> Tensor:
        return controller.task.slices * need(table) - 1

    network, shares = controller.learner.actor, _best_of(controller.splits)
    return StackedActor([], inputs, network, shares, per_cell=True)


def _best_of(splits: Floats) -> Step:
    """Takes `[cell, 1, choice]` scores to the split with the highest."""
    table = torch.from_numpy(splits.astype(np.float32))
    return lambda scores: table.index_select(0, scores[:, 0].argmax(-1))
