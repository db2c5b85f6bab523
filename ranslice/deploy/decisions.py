"""A frozen policy and the guard, at work on reports that may have holes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ranslice.arrays import Array
from ranslice.deploy.log import Report
from ranslice.deploy.ratios import whole_percent
from ranslice.envs.kpis import SHARE, Kpis
from ranslice.policies.guard import GuardSettings, guard
from ranslice.policies.policy import Policy
from ranslice.trainers.sliceset import SliceSet

NO_LIMITS = GuardSettings(minimum_share=0, max_change=1)
"""Leaves only the fallback, without which a cell with missing counters would get no budgets."""


@dataclass(frozen=True)
class Decision:
    """The budgets for the slot after a report."""

    report: Report
    percent: Array
    """`[cell, slice]`."""
    fell_back: Array
    """`[cell]`: where the `need` rule stood in for the policy."""
    limited: Array
    """`[cell]`: where the guard's limits changed the policy's budgets."""


def decisions(
    policy: Policy, reports: Iterable[Report], counters: list[int], limits: GuardSettings
) -> Iterator[Decision]:
    """A decision after each report. `counters` are the fields that the log has at all."""
    for report in reports:
        kpis = report.kpis
        incomplete = report.missing.sum(axis=(0, 2))[:, None] > 0  # [cell, 1]
        # What the policy says of a cell with a hole is not used.
        shares = np.where(incomplete, np.nan, policy.decide(_seen(report, counters)))

        # The fallback trusts no old counter, but a budget stays in force until it is changed.
        table = np.where(report.missing, np.nan, kpis.table)
        table[SHARE] = kpis.share
        checked = Kpis(np.where(incomplete, table, np.nan_to_num(table)), kpis.slot)
        verdict = guard(shares, checked, limits)
        percent = whole_percent(verdict.shares)
        moved = percent != whole_percent(np.nan_to_num(shares) * (kpis.active > 0))
        yield Decision(report, percent, verdict.fell_back, moved.any(axis=1) & ~verdict.fell_back)


def catch_up(policy: Policy, reports: Iterable[Report], counters: list[int]) -> None:
    """Show the policy earlier reports, after which no decision is wanted."""
    follow = policy.follow if isinstance(policy, SliceSet) else policy.decide
    for report in reports:
        follow(_seen(report, counters))


def _seen(report: Report, counters: list[int]) -> Kpis:
    """A hole appears as the value before it, so that no NaN reaches a history or other cells."""
    table = report.kpis.table.copy()
    table[counters] = np.nan_to_num(table[counters])
    return Kpis(table, report.kpis.slot)
