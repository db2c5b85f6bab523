"""Playing a frozen policy for a study, and keeping what its tables and figures need."""

import importlib
import runpy
from bisect import bisect_right
from dataclasses import dataclass
from itertools import count
from math import gcd
from time import process_time
from typing import Any

import numpy as np

from ranslice.arrays import Floats
from ranslice.envs.kpis import Kpis
from ranslice.envs.loading import build_world
from ranslice.envs.scenario import SLOTS_PER_DAY
from ranslice.envs.world import World
from ranslice.errors import InputError
from ranslice.jobs.saved import Saved
from ranslice.policies.baselines import BASELINES
from ranslice.policies.policy import FromAgents, Policy
from ranslice.studies.results import phase_starts
from ranslice.trainers.loop import Rollout
from ranslice.trainers.measures import Tally
from ranslice.trainers.threads import one_thread

MAX_SAMPLES = 200_000
"""Cell-slice-slots behind a CDF. Beyond that, slots are sampled evenly."""
TRACED_SLOTS = 2 * SLOTS_PER_DAY
QUANTILES = np.linspace(0, 1, 201)


@dataclass(frozen=True, kw_only=True)
class Play:
    """A baseline, a checkpoint or a user's class on the users of `reset(seed)`."""

    scenario: Any
    steps: int
    seed: int
    baseline: str | None = None
    checkpoint: str | None = None
    policy: str | None = None
    arguments: dict[str, Any] | None = None

    def perform(self) -> dict[str, Any]:
        """The measures, whole and by phase, the reward of each slot, and the figures' data."""
        began = process_time()
        world = build_world(self.scenario.lasting(self.steps))
        watcher = _Watcher(world, self.steps)
        with one_thread():
            Rollout(world, self.seed).play(self._player(world), self.steps, watcher)
        return watcher.result() | {"cpu_seconds": process_time() - began}

    def _player(self, world: World) -> Policy:
        if self.baseline:
            return BASELINES[self.baseline](world, self.seed)
        if self.checkpoint:
            return Saved.open(self.checkpoint).policy_for(world.scenario)
        policy = policy_class(str(self.policy))(**(self.arguments or {}))
        return FromAgents(policy, requirements=getattr(self.scenario, "observe_requirements", True))


def policy_class(name: str) -> Any:
    """Import `file.py:Class` or `module:Class`, which runs the user's code."""
    place, _, attribute = name.rpartition(":")
    try:
        names = (
            runpy.run_path(place) if place.endswith(".py") else vars(importlib.import_module(place))
        )
    except Exception as error:
        raise InputError(f"policy: {place}: {type(error).__name__}: {error}") from error
    if not (isinstance(names.get(attribute), type) and hasattr(names[attribute], "act")):
        raise InputError(f"policy: {place} has no class {attribute} with act(observations, infos)")
    return names[attribute]


class _Watcher:
    def __init__(self, world: World, steps: int) -> None:
        self._world = world
        self._starts = phase_starts(world.scenario.model_dump(mode="json"), steps)
        self._whole = Tally(world.slice_names)
        self._phases = [Tally(world.slice_names) for _ in self._starts[1:]]
        if self._phases:
            self._phases.append(Tally(world.slice_names))
        self._curve: list[float] = []
        self._samples: list[Floats] = []
        self._trace: list[Floats] = []
        least = -(-steps * len(world.cell_names) * len(world.slice_names) // MAX_SAMPLES)
        # A stride that shares a factor with the day would never meet some of its hours.
        self._stride = next(stride for stride in count(least) if gcd(stride, SLOTS_PER_DAY) == 1)

    def __call__(self, kpis: Kpis, rewards: Floats) -> None:
        index = len(self._curve)
        self._curve.append(self._whole.add(kpis, rewards))
        if self._phases:
            self._phases[bisect_right(self._starts, index) - 1].add(kpis, rewards)
        if index % self._stride == 0:
            values = [kpis.throughput_satisfaction(), kpis.delay_ms, kpis.required_delay_ms]
            self._samples.append(np.array(values)[:, kpis.users > 0])
        if index < TRACED_SLOTS:
            self._trace.append(np.array([kpis.share, kpis.users * kpis.required_mbps]))

    def result(self) -> dict[str, Any]:
        throughput, delay_ms, required_ms = np.concatenate(self._samples, axis=1)
        met = np.divide(required_ms, delay_ms, out=np.ones_like(delay_ms), where=delay_ms > 0)
        samples = {"satisfaction": np.minimum(throughput, met).clip(max=1), "delay_ms": delay_ms}
        share, demand = np.swapaxes(self._trace, 0, 1)  # each [slot, cell, slice]
        busiest = int(demand.sum(axis=(0, 2)).argmax())
        return {
            **_measures(self._whole),
            "phases": [_measures(tally) for tally in self._phases or [self._whole]],
            "curve": _rounded(self._curve),
            "quantiles": {
                name: _rounded(np.quantile(values, QUANTILES)) if len(values) else []
                for name, values in samples.items()
            },
            "trace": {
                "cell": self._world.cell_names[busiest],
                "slices": self._world.slice_names,
                "share": _rounded(share[:, busiest]),
                "demand_mbps": _rounded(demand[:, busiest]),
            },
        }


def _measures(tally: Tally) -> dict[str, Any]:
    return tally.measures() | {"by_slice": tally.by_slice()}


def _rounded(values: Any) -> Any:
    return np.round(values, 6).tolist()
