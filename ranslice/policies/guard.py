"""Limits that any policy can wear, in training and in use."""

from typing import NamedTuple

import numpy as np
from numba import njit
from pydantic import Field

from ranslice.arrays import Array, Floats
from ranslice.envs.kpis import Kpis
from ranslice.policies.baselines import NEED_MARGIN
from ranslice.policies.policy import Policy, in_proportion
from ranslice.settings import Settings


class GuardSettings(Settings):
    """What a policy's shares must respect."""

    minimum_share: float = Field(0.02, ge=0, le=1)
    """The least that an active slice gets; an even split where the cell cannot afford it."""
    max_change: float = Field(0.25, gt=0, le=1)
    """The most that a share moves from one slot to the next. The minimum comes first."""


class Verdict(NamedTuple):
    """What the guard made of a policy's shares."""

    shares: Floats
    """`[cell, slice]`: finite, zero for inactive slices, and at most 1 in a cell."""
    fell_back: Array
    """`[cell]`: where the `need` rule stood in for the policy."""


def guard(shares: Floats, kpis: Kpis, settings: GuardSettings) -> Verdict:
    """The allowed shares nearest to `shares`, for the slot after `kpis`. It keeps no state.

    A cell falls back to the `need` rule if an active slice has a KPI that is NaN (missing),
    infinite or negative, or if the policy's shares are. Changes count from `kpis.share`, and
    are free where that is unknown or the cell was off.
    """
    known = _usable(kpis.table)
    active = kpis.active != 0  # a slice that may be active keeps its minimum
    fell_back = ~((known.all(axis=0) | ~active) & _usable(shares)).all(axis=1)
    last = np.where(_usable(kpis.share), kpis.share, np.nan)
    if fell_back.any():
        weights = _fallback_weights(Kpis(np.where(known, kpis.table, np.nan), kpis.slot), active)
        shares = np.where(fell_back[:, None], in_proportion(weights, active), shares)
    wanted = shares * active / np.maximum(shares.sum(axis=1, keepdims=True, where=active), 1)

    last[~last.any(axis=1)] = np.nan
    even = active / np.maximum(active.sum(axis=1, keepdims=True), 1)
    least = np.minimum(settings.minimum_share, even)
    low = np.fmax(last - settings.max_change, least) * active
    high = np.maximum(np.fmin(last + settings.max_change, 1) * active, low)
    return Verdict(_nearest(wanted, least, low, high), fell_back)


class Guarded:
    """A `Policy` that wears the guard."""

    def __init__(self, policy: Policy, settings: GuardSettings) -> None:
        self.policy, self.settings = policy, settings

    def decide(self, kpis: Kpis) -> Floats:
        return guard(self.policy.decide(kpis), kpis, self.settings).shares


def _usable(values: Floats) -> Array:
    return np.isfinite(values) & (values >= 0)


def _fallback_weights(kpis: Kpis, active: Array) -> Floats:
    """The `need` rule's weights. A slice of unknown need enters with its last share, or evenly."""
    unknown = np.isnan(kpis.users + kpis.load + kpis.throughput_mbps + kpis.required_mbps)
    even = 1 / np.maximum(active.sum(axis=1, keepdims=True), 1)
    held = np.where(kpis.share > 0, kpis.share, even)
    return np.where(unknown, held, np.minimum(kpis.need(), 1e9) + NEED_MARGIN)


@njit(cache=True)
def _nearest(wanted: Floats, least: Floats, low: Floats, high: Floats) -> Floats:
    """Project each cell onto its bounds: clip(wanted + shift), with the shift found by bisection.

    The cell hands out no less in all than the policy did, as far as the bounds allow, and never
    more than 1. If the limit on change leaves no room for the minimum shares, it gives way.
    """
    shares = np.empty_like(wanted)
    for cell in range(len(wanted)):
        asked, floor, ceiling = wanted[cell], low[cell], high[cell]
        if floor.sum() > 1:
            floor, ceiling = least[cell], floor
        shift = 0.0
        clipped = _total(asked, shift, floor, ceiling)
        total = min(max(clipped, asked.sum()), 1.0)
        if abs(clipped - total) > 1e-12:
            shift = -1.0
            for halving in range(50):
                if _total(asked, shift + 0.5**halving, floor, ceiling) <= total:
                    shift += 0.5**halving
        shares[cell] = np.minimum(np.maximum(asked + shift, floor), ceiling)
    return shares


@njit(cache=True, inline="always")
def _total(asked: Floats, shift: float, floor: Floats, ceiling: Floats) -> float:
    total = 0.0
    for index in range(len(asked)):
        total += min(max(asked[index] + shift, floor[index]), ceiling[index])
    return total
