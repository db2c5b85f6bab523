"""Where a policy's budgets would have differed from those that a log shows."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from ranslice.arrays import Array
from ranslice.deploy.decisions import Decision
from ranslice.deploy.ratios import whole_percent
from ranslice.envs.kpis import SHARE
from ranslice.envs.scenario import Scenario
from ranslice.trainers.measures import SLA_TOLERANCE

_SUMS = ("slots", "applied", "proposed", "distance", "missed", "more_when_missed", "below_load")


def compare(decisions: Iterable[Decision], scenario: Scenario, controlled: Array) -> dict[str, Any]:
    """Set each decision beside the budgets that the log has for the slot after it.

    A `controlled` cell is compared where that slot is in the log and gives all of its budgets.
    """
    cell_names = scenario.cell_names
    sums = np.zeros((len(_SUMS), len(scenario.slices)))
    compared = fell_back = limited = 0
    differences = []
    for decision, following in pairwise(decisions):
        report = following.report
        kpis = report.kpis
        if kpis.slot != decision.report.kpis.slot + 1:
            continue
        known = controlled & ~report.missing[SHARE].any(axis=1)
        proposed, applied = decision.percent, whole_percent(np.nan_to_num(kpis.share))
        compared += int(known.sum())
        fell_back += int(decision.fell_back[known].sum())
        limited += int(decision.limited[known].sum())

        measured = ~report.missing.any(axis=0)
        worst = np.fmin(kpis.throughput_satisfaction(), kpis.delay_satisfaction())
        missed = measured & (worst < 1 - SLA_TOLERANCE)
        less, more = proposed < applied, proposed > applied
        below_load = measured & less & (proposed < 100 * kpis.load)
        terms = 1, applied, proposed, abs(proposed - applied), missed, missed & more, below_load
        counts = known[:, None] & (kpis.active > 0)
        sums += [(term * counts).sum(axis=0) for term in terms]

        time = report.time.isoformat()
        differences += [
            {
                "time": time,
                "cell": cell_names[cell],
                "applied": applied[cell].tolist(),
                "proposed": proposed[cell].tolist(),
                "fell_back": bool(decision.fell_back[cell]),
            }
            for cell in np.flatnonzero(known & (less | more).any(axis=1))
        ]
    return {
        "compared": compared,
        "differed": len(differences),
        "fell_back": fell_back,
        "limited": limited,
        "slices": {
            name: _of_slice(dict(zip(_SUMS, column.tolist(), strict=True)))
            for name, column in zip(scenario.slice_names, sums.T, strict=True)
        },
        "differences": differences,
    }


def _of_slice(sums: dict[str, float]) -> dict[str, float]:
    slots = max(sums["slots"], 1)
    return {
        "mean_applied_percent": sums["applied"] / slots,
        "mean_proposed_percent": sums["proposed"] / slots,
        "mean_difference_points": sums["distance"] / slots,
        "sla_missed": int(sums["missed"]),
        "more_when_missed": int(sums["more_when_missed"]),
        "below_load": int(sums["below_load"]),
    }
