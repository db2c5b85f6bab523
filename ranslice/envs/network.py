"""The multi-cell simulator over arrays."""

import numpy as np
from numpy.typing import ArrayLike

from ranslice.arrays import Array, Floats, State
from ranslice.envs import users
from ranslice.envs.conditions import Conditions, widest_radii
from ranslice.envs.coverage import build_coverage, find_neighbours
from ranslice.envs.kpis import REQUIRED_RATE, Kpis
from ranslice.envs.layout import masts_of
from ranslice.envs.rewards import REWARDS
from ranslice.envs.scenario import SLOT_SECONDS, Scenario
from ranslice.envs.slot import simulate_slot
from ranslice.envs.traffic import Masks
from ranslice.envs.world import Demand, applied_shares
from ranslice.errors import RansliceError
from ranslice.streams import root_key


class Network:
    """A flow-level, load-coupled model of a sliced radio network; a `World`.

    Users are always one slot ahead: `step` serves the users that are in place, then moves them.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.cell_names = scenario.cell_names
        self.slice_names = scenario.slice_names
        cells, slices = len(self.cell_names), len(self.slice_names)
        self._masks = Masks(scenario)
        self.masts = masts_of(scenario.layout)
        self._groups = groups = users.place_groups(scenario, self.masts)
        radii_m = widest_radii(scenario, groups)
        self.coverage = build_coverage(
            scenario.radio, scenario.map_seed, self.masts, groups.centre_m, radii_m
        )
        self.neighbours = find_neighbours(self.coverage, cells)
        """`[cell, neighbour]`, padded with -1."""
        self.default_shares = np.tile(_default_split(scenario), (cells, 1))
        controlled = scenario.cell_indices(scenario.controlled_cells or ())
        self._held = np.setdiff1d(np.arange(cells), controlled) if controlled else None
        self.user_slice = np.repeat(groups.slice, np.diff(groups.first))
        self.motion = np.zeros((len(self.user_slice), 5))
        self.serving = np.full(len(self.user_slice), -1, np.int32)
        """Each user's cell in the coming slot's last snapshot; -1 for one that is not active."""
        self.cell_load = np.zeros(cells, np.float32)
        """Each cell's load in the last snapshot that was served."""
        ranks = self.coverage.cells.shape[1] - 1
        self.links = users.Links.empty(scenario.snapshots, cells * slices, len(self.motion), ranks)
        self._packet_bits = np.array([8.0 * item.packet_bytes for item in scenario.slices])
        self._serve_settings = (
            self.neighbours,
            self._packet_bits,
            np.array([item.full_buffer for item in scenario.slices]),
            scenario.sharing == "lend",
            float(scenario.radio.bandwidth_mhz),
            float(scenario.radio.max_efficiency),
            float(scenario.scheduler_slot_ms),
            float(scenario.fixed_delay_ms),
            float(scenario.max_delay_ms),
        )
        self._move_settings = (
            float(SLOT_SECONDS),
            float(scenario.mobility.speed_mps),
            float(scenario.mobility.mean_pause_s),
            10 ** (scenario.radio.handover_margin_db / 10),
        )
        self._begin(seed=0, episode=-1, coming=0)

    def reset(self, seed: int | None = None) -> Kpis:
        """Start the seed's first episode, or without one the next. Returns the warm-up slot."""
        if seed is None:
            self._begin(seed=self._seed, episode=self._episode + 1, coming=0)
        else:
            self._begin(seed=int(seed), episode=0, coming=0)
        pause_s = float(self.scenario.mobility.mean_pause_s)
        key = root_key(self._seed, f"places {self._episode}")
        users.scatter(self.motion, self._conditions.groups, key, pause_s)
        self.serving[:] = -1
        self.cell_load[:] = 0
        self._move_users()
        return self.step(self.default_shares)

    def step(self, shares: ArrayLike) -> Kpis:
        """Simulate the coming slot under `[cell, slice]` shares."""
        kpis = self._serve(shares, self.cell_load)
        self._coming += 1
        self._conditions.reach(self._coming)
        self._move_users()
        return kpis

    def peek(self, shares: ArrayLike) -> Kpis:
        """What `step` would return. Changes nothing."""
        return self._serve(shares, self.cell_load.copy())

    def coming_demand(self) -> Demand:
        """The coming slot's mean users, their packets per second and their Mbit/s."""
        active = np.diff(self.links.first.sum(axis=0, dtype=np.int64)) / self.scenario.snapshots
        active = active.reshape(self.default_shares.shape)
        mbps = active * self._conditions.table[REQUIRED_RATE]
        return Demand(users=active, packets=mbps * 1e6 / self._packet_bits, mbps=mbps)

    def reward(self, kpis: Kpis) -> Floats:
        """Each cell's reward, by the scenario's rule."""
        return REWARDS[self.scenario.reward](kpis, self.scenario.radio.bandwidth_mhz)

    def state_dict(self) -> State:
        clock = {"seed": self._seed, "episode": self._episode, "coming": self._coming}
        return {"clock": clock, **{name: array.copy() for name, array in self._arrays().items()}}

    def load_state_dict(self, state: State) -> None:
        self._begin(**state["clock"])
        for name, array in self._arrays().items():
            array[...] = state[name]

    def _arrays(self) -> dict[str, Array]:
        own: dict[str, Array] = {
            "motion": self.motion,
            "serving": self.serving,
            "cell_load": self.cell_load,
        }
        return own | self.links._asdict()

    def _begin(self, *, seed: int, episode: int, coming: int) -> None:
        self._seed, self._episode, self._coming = seed, episode, coming
        self._key = root_key(seed, f"users {episode}")
        self._conditions = Conditions(self.scenario, self._groups)
        self._conditions.reach(coming)

    def _serve(self, shares: ArrayLike, cell_load: Array) -> Kpis:
        if self._episode < 0:
            raise RansliceError("call reset() before the first step")
        table = self._conditions.table.copy()
        applied = applied_shares(shares, self)
        if self._held is not None:
            applied[self._held] = self.default_shares[self._held]
        simulate_slot(table, cell_load, applied, self.links, *self._serve_settings)
        return Kpis(table, self._coming)

    def _move_users(self) -> None:
        conditions = self._conditions
        users.advance(
            self.links,
            self.motion,
            self.serving,
            conditions.groups,
            self.coverage,
            self._masks.at(self._episode * self.scenario.horizon + self._coming),
            conditions.deployed,
            conditions.powered,
            self._key,
            self._coming,
            *self._move_settings,
        )


def _default_split(scenario: Scenario) -> Floats:
    given = np.array([item.default_share for item in scenario.slices], dtype=float)
    open_slices = np.isnan(given) & [item.active for item in scenario.slices]
    remainder = max(1 - np.nansum(given), 0) / max(open_slices.sum(), 1)
    return np.where(open_slices, remainder, np.nan_to_num(given))
