"""A cell's reward for one slot. Each takes the KPIs and the bandwidth, and returns `[cell]`."""

from collections.abc import Callable

import numpy as np
from numba import njit

from ranslice.arrays import Floats
from ranslice.envs.kpis import Kpis


def max_min(kpis: Kpis, bandwidth_mhz: float) -> Floats:
    """The worst slice's satisfaction, at most 1 (thesis Eq. 6.6)."""
    return _row_minimum(kpis.satisfaction(), 1.0)


def log_utility(kpis: Kpis, bandwidth_mhz: float) -> Floats:
    """The mean over slices of log2(1 + satisfaction) (Eq. 6.7)."""
    return np.log2(1 + kpis.satisfaction()).mean(axis=1)


def throughput(kpis: Kpis, bandwidth_mhz: float) -> Floats:
    """The mean throughput of the cell's users in Mbit/s (Eq. 4.5)."""
    served = (kpis.throughput_mbps * kpis.users).sum(axis=1)
    return served / np.maximum(kpis.users.sum(axis=1), 1e-12)


def efficiency(kpis: Kpis, bandwidth_mhz: float) -> Floats:
    """The mean over slices of throughput per hertz in use, in bit/s/Hz (Eq. 4.6 and 4.7)."""
    used_mhz = np.maximum(kpis.load * bandwidth_mhz, 1e-12)
    return (kpis.throughput_mbps * kpis.users / used_mhz).mean(axis=1)


def network_reward(cell_rewards: Floats, name: str) -> float:
    """The whole network's reward: the worst cell's under max-min (Eq. 6.3), else the mean."""
    return float(cell_rewards.min() if name == "max-min" else cell_rewards.mean())


@njit(cache=True)
def _row_minimum(values: Floats, ceiling: float) -> Floats:
    """`values.min(axis=1, initial=ceiling)`, which NumPy does slowly for short rows."""
    least = np.full(len(values), ceiling)
    for row, column in np.ndindex(values.shape):
        least[row] = min(least[row], values[row, column])
    return least


REWARDS: dict[str, Callable[[Kpis, float], Floats]] = {
    "max-min": max_min,
    "log": log_utility,
    "throughput": throughput,
    "efficiency": efficiency,
}
