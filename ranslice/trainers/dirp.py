"""DIRP: TD3 with a softmax actor and neighbours' load in the state (thesis chapter 6)."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import NonNegativeFloat

from ranslice.arrays import Array, Floats
from ranslice.envs.kpis import Kpis
from ranslice.policies.baselines import random_shares
from ranslice.policies.td3 import TD3, TD3Settings
from ranslice.streams import Stream
from ranslice.trainers.controller import Task
from ranslice.trainers.off_policy import OffPolicy, OffPolicySettings


class DIRPSettings(TD3Settings, OffPolicySettings):
    """The settings of `dirp`, `generalist` and `tl-dirp`."""

    action_noise: NonNegativeFloat = 0.3
    """Standard deviation of the noise on the actor's logits while it learns."""
    headroom: bool = False
    """Whether the softmax has one more output, for resources that no slice gets (chapter 5)."""


class DIRP(OffPolicy):
    """Each cell has its own actor, critics and replay."""

    guided: ClassVar[bool] = True
    settings: DIRPSettings
    learner: TD3

    def __init__(self, task: Task, settings: DIRPSettings) -> None:
        self.outputs = task.slices + settings.headroom
        super().__init__(task, settings)
        self._noise = Stream(task.seed, "action noise", task.cells)
        self._random = Stream(task.seed, "random action", task.cells)

    def _build_learner(self) -> tuple[TD3, int, int]:
        inputs = len(self.inputs.fields) * self.task.slices
        learner = TD3(
            agents=self.agents,
            inputs=inputs,
            outputs=self.outputs,
            settings=self.settings,
            seed=self.task.seed,
            device=self.task.device,
        )
        return learner, inputs, self.outputs

    def best_action(self, kpis: Kpis) -> Array:
        return self._act(kpis, None)

    def _act(self, kpis: Kpis, noise: Array | None) -> Array:
        action = self.learner.act(self._stacked(self.observe(kpis)), noise)
        return action.reshape(-1, self.outputs)

    def _exploring_action(self, kpis: Kpis, suggestion: Floats | None) -> Array:
        noise = self.settings.action_noise * self._noise.normal(self.slot, self.outputs)
        action = self._act(kpis, self._stacked(noise))
        guided, random = self.exploration.draw(self.slot)
        if suggestion is not None and guided.any():
            action[guided] = 0
            action[guided, : self.task.slices] = suggestion[guided]
        if random.any():
            action[random] = random_shares(self._random, self.slot, np.ones_like(action))[random]
        return action

    def _shares(self, action: Array) -> Floats:
        return action[:, : self.task.slices].astype(float)

    def _interface(self) -> dict[str, Any]:
        return super()._interface() | {"headroom": self.settings.headroom}

    def update(self, times: int) -> None:
        for _ in range(times):
            before = self.losses
            super().update(1)
            if before is not None and self.losses.values is None:  # the actor was not due
                self.losses = self.losses._replace(values=before.values)

    def metrics(self) -> Mapping[str, float]:
        metrics = {"exploration/epsilon": self.exploration.epsilon(self.slot)}
        if self.losses is not None:
            metrics["loss/critic"] = float(self.losses.critic.mean())
            if self.losses.actor is not None:
                metrics["loss/actor"] = -float(self.losses.actor.mean())
        return metrics


class Generalist(DIRP):
    """One actor serves all cells, and learns from all their transitions (Algorithm 9)."""

    per_cell: ClassVar[bool] = False
