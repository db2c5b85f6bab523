"""A KPI log of a real network, with its holes, as one `Kpis` table for each slot."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from ranslice.arrays import Array, Floats
from ranslice.data.kpis import read_kpis, report_steps
from ranslice.data.table import counted, listed, read_as_given
from ranslice.data.times import SLOT, in_words
from ranslice.envs.coverage import neighbour_mean
from ranslice.envs.kpis import (
    ACTIVE,
    CQI,
    DELAY,
    INFO_FIELDS,
    LOAD,
    MESSAGE,
    REQUIRED_DELAY,
    REQUIRED_RATE,
    SHARE,
    THROUGHPUT,
    USERS,
    Kpis,
)
from ranslice.envs.scenario import Scenario
from ranslice.errors import InputError
from ranslice.jobs.logs import cell_positions, planned_table, slice_positions

COUNTERS = (USERS, THROUGHPUT, DELAY, LOAD, CQI, SHARE)
"""The fields that only the log can give. The scenario stands in for the others."""
_ZERO_WITHOUT_USERS = [THROUGHPUT, DELAY, LOAD, CQI]
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Report:
    """What is known after one slot."""

    time: pd.Timestamp
    kpis: Kpis
    """Each value as last reported; NaN if it never was."""
    missing: Array
    """`[field, cell, slice]`: the active slices' counters that this slot lacks."""


class KpiLog:
    """The rows of a log that belong to a scenario's cells, in slots of the log's own period."""

    def __init__(self, path: Path, scenario: Scenario) -> None:
        table = read_as_given(read_kpis, path, "kpis")
        cells = cell_positions(table, scenario)
        self.other_cells: list[str] = table["cell"][cells < 0].unique().tolist()
        """The log's cells that the scenario lacks."""
        if (cells < 0).all():
            raise InputError(
                f"{path}: its cells ({listed(self.other_cells, 3)}) are not those of the network "
                f"({listed(scenario.cell_names, 3)}); give their site list as --sites"
            )
        if self.other_cells:
            count, names = counted(len(self.other_cells), "cell"), listed(self.other_cells)
            _log.warning("Left out %s of the log that the network lacks: %s.", count, names)
            table, cells = table[cells >= 0], cells[cells >= 0]
        self._cells, self._slices = cells, slice_positions(table, scenario, path)
        self._planned = planned_table(scenario)

        values = table.reindex(columns=list(INFO_FIELDS)).to_numpy(float).T.copy()  # [field, row]
        self.counters = [field for field in COUNTERS if not np.isnan(values[field]).all()]
        """The counters that the log has at all."""
        self._values = _with_conventions(values, self.counters)

        times = table["time"]
        period = _period(table)
        # Rounding forgives clocks that differ by under half a period.
        before_last = np.floor(((times.iloc[-1] - times) / period).to_numpy() + 0.5)
        slots = (before_last[0] - before_last + 1).astype(np.int64)
        self._slots, self._starts = np.unique(slots, return_index=True)
        self._times = times

    def __len__(self) -> int:
        return len(self._slots)

    def reports(self, neighbours: Array, *, last: int | None = None) -> Iterator[Report]:
        """Each slot that has rows, or the `last` few. The log's first is slot 1."""
        known = self._planned.copy()
        known[list(COUNTERS)] = np.nan
        first = max(len(self) - (last or len(self)), 0)
        self._enter(known, slice(self._starts[first]))
        bounds = pairwise([*self._starts[first:], len(self._cells)])
        for slot, (start, stop) in zip(self._slots[first:].tolist(), bounds, strict=True):
            fresh = self._enter(known, slice(start, stop))
            active = known[ACTIVE] > 0
            table, missing = known.copy(), np.zeros_like(fresh)
            table[self.counters] = np.where(active, table[self.counters], 0)
            missing[self.counters] = ~fresh[self.counters] & active
            table[MESSAGE] = _mean_load(neighbours, np.where(missing[LOAD], np.nan, table[LOAD]))
            yield Report(self._times.iloc[stop - 1], Kpis(table, slot), missing)

    def _enter(self, known: Floats, rows: slice) -> Array:
        """Write the values of `rows` into `known`, later ones last, and mark where they went."""
        values = self._values[:, rows]
        fields, at = np.nonzero(~np.isnan(values))
        places = fields, self._cells[rows][at], self._slices[rows][at]
        known[places] = values[fields, at]
        fresh = np.zeros(known.shape, bool)
        fresh[places] = True
        return fresh


def _with_conventions(values: Floats, counters: list[int]) -> Floats:
    """Fill the blanks in `[field, row]` that have a meaning."""
    for field in set(_ZERO_WITHOUT_USERS) & set(counters):
        values[field, np.isnan(values[field]) & (values[USERS] == 0)] = 0
    for field in (REQUIRED_RATE, REQUIRED_DELAY):
        values[field, values[field] == 0] = np.nan
    # A slice with users or a budget is deployed, whatever the scenario began with.
    in_use = (values[USERS] > 0) | (values[SHARE] > 0)
    values[ACTIVE, np.isnan(values[ACTIVE]) & in_use] = 1
    return values


def _period(table: pd.DataFrame) -> np.timedelta64:
    _, period = report_steps(table)
    if period is None:
        return SLOT
    if abs(period / SLOT - 1) > 0.1:
        _log.warning(
            "Each decision is for the log's period of %s, and a simulated slot is %s.",
            in_words(period),
            in_words(SLOT),
        )
    return period


def _mean_load(neighbours: Array, load: Floats) -> Floats:
    """The mean load of those neighbours that reported one; 0 if none did."""
    total, part = np.empty((2, *load.shape))
    neighbour_mean(neighbours, np.nan_to_num(load), total)
    neighbour_mean(neighbours, np.isfinite(load).astype(float), part)
    return total / np.where(part > 0, part, 1)
