"""Exhaustive search over the packet-level cell's discrete splits."""

import numpy as np

from ranslice.arrays import Floats
from ranslice.envs.packet.cell import PacketCell
from ranslice.envs.packet.scenario import PacketScenario


def fixed_split_rewards(scenario: PacketScenario, *, seed: int, steps: int) -> Floats:
    """`[choice, step]`: what each split earns when it is held, on the traffic of `seed`."""
    cell = PacketCell(scenario)
    rewards = np.empty((len(cell.splits), steps))
    for split, row in zip(cell.splits[:, None], rewards, strict=True):
        kpis = cell.reset(seed)
        for step in range(steps):
            if kpis.slot == scenario.horizon:
                cell.reset()
            kpis = cell.step(split)
            row[step] = cell.reward(kpis)[0]
    return rewards


def best_fixed_split(scenario: PacketScenario, *, seed: int, steps: int) -> Floats:
    """The `[slice]` shares that earn the most when held for `steps` on the traffic of `seed`."""
    rewards = fixed_split_rewards(scenario, seed=seed, steps=steps)
    return scenario.splits()[rewards.mean(axis=1).argmax()]
