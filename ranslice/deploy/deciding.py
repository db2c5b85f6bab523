"""From a run and a KPI log to the next slot's budgets, or to a replay of the whole log."""

import logging
from collections.abc import Mapping
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from ranslice.arrays import Array
from ranslice.data.table import listed
from ranslice.deploy.decisions import NO_LIMITS, Decision, catch_up, decisions
from ranslice.deploy.log import COUNTERS, KpiLog
from ranslice.deploy.placing import place
from ranslice.deploy.ratios import cell_objects
from ranslice.deploy.shadow import compare
from ranslice.envs.kpis import FIELDS, MESSAGE, SHARE, USERS
from ranslice.envs.loading import Pathish, ScenarioSource
from ranslice.envs.scenario import Scenario
from ranslice.envs.world import is_controlled
from ranslice.errors import InputError
from ranslice.jobs.job import split_guard
from ranslice.jobs.saved import Saved
from ranslice.policies.guard import GuardSettings
from ranslice.trainers.threads import one_thread

_log = logging.getLogger(__name__)


def decide(
    run: Pathish,
    kpis: Pathish,
    scenario: ScenarioSource | None = None,
    *,
    sites: Pathish | None = None,
    settings: Mapping[str, Any] | None = None,
    shadow: bool = False,
) -> dict[str, Any]:
    """Every controlled cell's budgets for the slot after the log `kpis`, as TS 28.541 objects.

    The network is the run's, unless `scenario` or `sites` gives another. `settings` changes it,
    or `guard`, by dotted key. With `shadow`, the result is instead a comparison of the policy's
    decisions throughout the log with the budgets that the log shows.
    """
    saved = Saved.open(run)
    changes, limits = split_guard(settings or {}, saved.job.guard or GuardSettings())
    placed = place(saved, scenario, sites, changes)
    network, policy, actor = placed.network, placed.policy, placed.actor

    log = KpiLog(Path(kpis), network)
    _need_columns(log, actor.fields if actor else [USERS], kpis, "the policy reads")
    _need_columns(log, [SHARE] * shadow, kpis, "--shadow compares with")
    if limits and SHARE not in log.counters:
        _log.warning("The log has no share column, so the guard cannot limit changes.")
    memory_slots = actor.memory_slots if actor else policy.settings.history
    neighbours = np.full((len(network.cell_names), 1), -1, np.int32)
    if actor and MESSAGE in actor.fields:
        neighbours = placed.neighbours()
    reports = log.reports(neighbours, last=None if shadow else memory_slots)
    made = decisions(policy, reports, log.counters, limits or NO_LIMITS)
    result = {
        "method": saved.job.method,
        "sharing": network.sharing,
        "guard": limits and limits.model_dump(),
        "other_cells": log.other_cells,
    }
    with one_thread():
        if shadow:
            result |= compare(made, network, is_controlled(network))
            if not result["compared"]:
                raise InputError(f"{kpis}: --shadow needs two slots in a row, with their budgets")
            return result
        catch_up(policy, islice(reports, min(len(log), memory_slots) - 1), log.counters)
        (last,) = made
    return result | _budgets(last, network, is_controlled(network))


def _need_columns(log: KpiLog, fields: list[int], path: Pathish, why: str) -> None:
    if lacking := [FIELDS[f] for f in fields if f in COUNTERS and f not in log.counters]:
        raise InputError(
            f"{path}: has no values of {listed(lacking)}, which {why}; "
            f"name the column with `ranslice import kpis --column {lacking[0]}=NAME`"
        )


def _budgets(decision: Decision, network: Scenario, controlled: Array) -> dict[str, Any]:
    names = network.cell_names
    return {
        "kpis_time": decision.report.time.isoformat(),
        "fell_back": {
            names[cell]: _why(decision.report.missing[:, cell], network)
            for cell in np.flatnonzero(decision.fell_back & controlled)
        },
        "limited": [names[cell] for cell in np.flatnonzero(decision.limited & controlled)],
        "NrCellDu": list(compress(cell_objects(decision.percent, network), controlled)),
    }


def _why(missing: Array, network: Scenario) -> str:
    """Why a cell fell back, from its `[field, slice]` missing counters."""
    if not missing.any():
        return "the policy gave no usable shares"
    fields = ", ".join(FIELDS[field] for field in np.flatnonzero(missing.any(axis=1)))
    slices = ", ".join(network.slices[index].name for index in np.flatnonzero(missing.any(axis=0)))
    return f"no {fields} for {slices}"
