"""The measures by which policies are compared. Empty slices and empty cells are left out."""

import numpy as np
from numba import njit

from ranslice.arrays import Floats
from ranslice.envs.kpis import LOAD, SHARE, USERS, Kpis

SLA_TOLERANCE = 1e-4
_SEEN, _THROUGHPUT, _DELAY, _BOTH, _MET, _SHARE, _LOAD = range(7)


class Tally:
    """Running sums over slots."""

    def __init__(self, slice_names: tuple[str, ...]) -> None:
        self._names = slice_names
        self._sums = np.zeros((7, len(slice_names)))
        self._slots = self._cell_slots = self._busy_cell_slots = 0
        self._reward = self._least_reward = 0.0

    def add(self, kpis: Kpis, rewards: Floats) -> float:
        """Count one slot, and return its mean reward."""
        total, least, busy = _add(
            self._sums,
            kpis.table,
            kpis.throughput_satisfaction(),
            kpis.delay_satisfaction(),
            rewards,
        )
        self._slots += 1
        self._cell_slots += len(rewards)
        self._busy_cell_slots += busy
        self._reward += total
        self._least_reward += least
        return total / busy if busy else least

    def measures(self) -> dict[str, float]:
        """The network's figures. Without any user, everything counts as satisfied."""
        least_reward = self._least_reward / self._slots
        seen = self._sums[_SEEN].sum()
        busy = self._busy_cell_slots
        return {
            "reward": self._reward / busy if busy else least_reward,
            "min_reward": least_reward,
            "sla_met": float(self._sums[_MET].sum() / seen) if seen else 1.0,
            "worst_throughput_satisfaction": float(self._mean(_THROUGHPUT).min()),
            "worst_delay_satisfaction": float(self._mean(_DELAY).min()),
        }

    def by_slice(self) -> dict[str, dict[str, float]]:
        """Each slice's mean capped satisfactions, share and load."""
        columns = {
            "satisfaction": self._mean(_BOTH),
            "throughput_satisfaction": self._mean(_THROUGHPUT),
            "delay_satisfaction": self._mean(_DELAY),
            "share": self._sums[_SHARE] / self._cell_slots,
            "load": self._sums[_LOAD] / self._cell_slots,
        }
        return {
            measure: dict(zip(self._names, values.tolist(), strict=True))
            for measure, values in columns.items()
        }

    def _mean(self, row: int) -> Floats:
        seen = self._sums[_SEEN]
        return np.divide(self._sums[row], seen, out=np.ones_like(seen), where=seen > 0)


@njit(cache=True)
def _add(
    sums: Floats, table: Floats, throughput: Floats, delay: Floats, rewards: Floats
) -> tuple[float, float, int]:
    """Returns the sum and the least of the busy cells' rewards, and their number."""
    total, least, busy = 0.0, np.inf, 0
    for cell in range(len(rewards)):
        users = 0.0
        for index in range(sums.shape[1]):
            sums[_SHARE, index] += table[SHARE, cell, index]
            sums[_LOAD, index] += table[LOAD, cell, index]
            if table[USERS, cell, index] > 0:
                users += table[USERS, cell, index]
                both = min(throughput[cell, index], delay[cell, index], 1.0)
                sums[_SEEN, index] += 1
                sums[_THROUGHPUT, index] += min(throughput[cell, index], 1.0)
                sums[_DELAY, index] += min(delay[cell, index], 1.0)
                sums[_BOTH, index] += both
                sums[_MET, index] += both >= 1 - SLA_TOLERANCE
        if users > 0:
            total, least, busy = total + rewards[cell], min(least, rewards[cell]), busy + 1
    return total, least if busy else rewards.min(), busy


def gap_closed(reward: float, *, traffic: float, oracle: float) -> float | None:
    """How far `reward` gets from `traffic` towards `oracle`; None where there is no gap."""
    return (reward - traffic) / (oracle - traffic) if oracle > traffic else None


def slots_to_target(curve: Floats, target: float, *, window: int) -> int | None:
    """Slots until the mean reward over `window` slots reaches `target` and stays there."""
    if len(curve) < window:
        return None
    below = np.convolve(curve, np.ones(window), "valid") < target * window
    return None if below[-1] else window + int(np.flatnonzero(below).max(initial=-1)) + 1
