"""The `oracle` baseline: a search of the simulator itself on the coming slot."""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from ranslice.arrays import Array, Floats
from ranslice.envs.kpis import Kpis
from ranslice.envs.world import World
from ranslice.policies.policy import in_proportion

_BALANCING_ROUNDS = 24
_RADII = (0.5, 0.25, 0.1, 0.03)
_STEP_PARTS = (1.0, 0.5, 0.2)


class Oracle:
    """Maximises the sum of the cells' rewards, using nothing but `world.peek`.

    First each cell evens out its slices' satisfaction. That is selfish, since a cell can often
    help its neighbours more than it hurts itself by sending less. So sequential linear
    programming then moves all shares together, on slopes measured by finite differences.
    `effort` multiplies the rounds of both parts.
    """

    def __init__(self, world: World, *, effort: int = 1) -> None:
        self._world, self._effort = world, effort
        self._max_min = getattr(world.scenario, "reward", None) == "max-min"
        self._batches = _distant_cells(world.neighbours)

    def decide(self, kpis: Kpis) -> Floats:
        busy = self._world.coming_demand().users > 0
        shares, terms = self._balance(busy)
        for radius in _RADII * self._effort:
            if self._max_min and terms.min() >= 1:
                break
            step = self._best_step(shares, terms, busy, radius)
            for part in _STEP_PARTS:
                trial = np.maximum(shares + part * step, 0)
                if self._total(trial_terms := self._terms(trial)) > self._total(terms):
                    shares, terms = trial, trial_terms
                    break
        return shares

    def _terms(self, shares: Floats) -> Floats:
        """`[cell, term]` values whose minimum over a cell is its reward."""
        return self._terms_of(self._world.peek(shares))

    def _terms_of(self, kpis: Kpis) -> Floats:
        if self._max_min:
            return np.minimum(kpis.satisfaction(), 1)
        return self._world.reward(kpis)[:, None]

    @staticmethod
    def _total(terms: Floats) -> float:
        return float(terms.min(axis=1).sum())

    def _balance(self, busy: Array) -> tuple[Floats, Floats]:
        """Move shares towards each cell's worst slices, in ever smaller steps."""
        kpis = self._world.peek(in_proportion(np.ones(busy.shape), busy))
        shares = in_proportion(np.minimum(kpis.need(), 1) + 0.01, busy)
        best = shares, np.full((len(busy), 1), -np.inf)
        for step in np.geomspace(0.6, 0.02, _BALANCING_ROUNDS * self._effort):
            kpis = self._world.peek(shares)
            terms = self._terms_of(kpis)
            if self._total(terms) > self._total(best[1]):
                best = shares, terms
            lack = 1 - np.minimum(kpis.satisfaction(), 1)
            if not lack.any():
                break
            urgency = lack / np.maximum(lack.max(axis=1, keepdims=True), 1e-12)
            shares = in_proportion(shares * np.exp(step * urgency), busy)
        return best

    def _best_step(self, shares: Floats, terms: Floats, busy: Array, radius: float) -> Floats:
        """The move within `radius` (relative) that is best if terms are linear in the shares.

        Its variables are each cell's reward, and for each share how much of a cut and of a raise
        to take. The two have their own slopes, as a satisfied slice loses without gaining.
        """
        cells, width = terms.shape
        sizes = np.stack([-radius * shares, radius * (shares + 0.02)]) * busy  # [way, cell, slice]
        rows, columns, slopes = (
            [np.arange(terms.size)],
            [np.arange(terms.size) // width],
            [np.ones(terms.size)],
        )
        for members, cause in self._batches:
            for way, index in np.ndindex(2, busy.shape[1]):
                if not busy[members, index].any():
                    continue
                trial = shares.copy()
                trial[members, index] += sizes[way, members, index]
                change = self._terms(trial) - terms
                cell, term = np.nonzero(change * (cause >= 0)[:, None])
                rows.append(cell * width + term)
                columns.append(cells + np.ravel_multi_index((way, cause[cell], index), sizes.shape))
                slopes.append(-change[cell, term])
        moves = np.arange(sizes.size)
        rows.append(terms.size + moves // busy.shape[1] % cells)
        columns.append(cells + moves)
        slopes.append(sizes.ravel())
        matrix = coo_array(
            (np.concatenate(slopes), (np.concatenate(rows), np.concatenate(columns)))
        )
        limits = np.concatenate([terms.ravel(), np.maximum(1 - shares.sum(axis=1), 0)])
        solution = milp(
            np.concatenate([-np.ones(cells), np.full(sizes.size, 1e-6)]),
            constraints=LinearConstraint(matrix, ub=limits),
            bounds=Bounds(
                np.concatenate([np.full(cells, -np.inf), np.zeros(sizes.size)]),
                np.concatenate(
                    [np.full(cells, 1 if self._max_min else np.inf), np.ones(sizes.size)]
                ),
            ),
        )
        return np.asarray((solution.x[cells:].reshape(sizes.shape) * sizes).sum(axis=0))


def _distant_cells(neighbours: Array) -> list[tuple[Array, Array]]:
    """Batches of cells that one `peek` can probe together, as no cell is near two of them.

    Each batch is its members and, for every cell, the member that explains its change (or -1).
    """
    reach: list[list[int]] = [[cell] for cell in range(len(neighbours))]
    for victim, row in enumerate(neighbours.tolist()):
        for cell in row:
            if cell >= 0:
                reach[cell].append(victim)
    causes: list[Array] = []
    for cell, victims in enumerate(reach):
        free = (cause for cause in causes if (cause[victims] < 0).all())
        if (cause := next(free, None)) is None:
            causes.append(cause := np.full(len(neighbours), -1))
        cause[victims] = cell
    batches = [(np.unique(cause[cause >= 0]), cause) for cause in causes]
    return [(m, np.full_like(cause, m[0]) if len(m) == 1 else cause) for m, cause in batches]
