"""Users: their groups, how they move, and which cell serves them. No action reaches this file."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from ranslice.arrays import Array, Floats
from ranslice.envs.coverage import Coverage, pixel_at
from ranslice.envs.layout import Masts, site_spacing
from ranslice.envs.scenario import Scenario
from ranslice.errors import InputError
from ranslice.memory import require_memory
from ranslice.streams import Stream, fold, uniform_at

MAX_USERS = 2_000_000
X, Y, TARGET_X, TARGET_Y, PAUSE = range(5)
"""The columns of a `[user, 5]` motion array: place, where the next walk ends, seconds until it."""


class Groups(NamedTuple):
    """All user groups. Group `g` is users `first[g]` to `first[g + 1]`."""

    slice: Array
    first: Array
    centre_m: Floats
    radius_m: Floats
    size: Floats


class Links(NamedTuple):
    """One slot's active users, sorted by snapshot, cell and slice."""

    first: Array
    """`[snapshot, cell * slices + slice]`, with an end marker: where each run of users starts."""
    interferers: Array
    """`[snapshot, user, rank]`: other cells."""
    coupling: Array
    """`[snapshot, user, rank + 1]`: their powers, then the noise, over the serving cell's power."""

    @classmethod
    def empty(cls, snapshots: int, runs: int, users: int, ranks: int) -> "Links":
        require_memory(snapshots * users * 8 * (ranks + 1), "the users", "lower snapshots")
        return cls(
            np.zeros((snapshots, runs + 1), np.uint32),
            np.zeros((snapshots, users, ranks), np.uint32),
            np.zeros((snapshots, users, ranks + 1), np.float32),
        )


def place_groups(scenario: Scenario, masts: Masts) -> Groups:
    """Resolve the scenario's groups, leaving room for the largest size that an event sets.

    A group without a centre stands up to a quarter of the site spacing from each site. One
    without a radius gets 0.4 to 0.7 times the spacing.
    """
    sites, spacing = site_spacing(masts, scenario.layout.site_distance_m)
    parts = [np.empty((0, 6))]
    for number, group in enumerate(scenario.groups):
        angle, offset, width = Stream(scenario.map_seed, "groups").uniform(number, 3, len(sites))[0]
        direction = np.stack([np.cos(math.tau * angle), np.sin(math.tau * angle)], axis=1)
        centre = sites + (0.25 * spacing * np.sqrt(offset))[:, None] * direction
        radius = spacing * (0.4 + 0.3 * width)
        if group.centre_m is not None:
            centre = np.array([group.centre_m])
            radius = radius[[np.linalg.norm(sites - centre, axis=1).argmin()]]
        if group.radius_m is not None:
            radius = np.full(len(centre), group.radius_m)
        sizes = [e.group_size or 0 for e in scenario.events if e.slice in (None, group.slice)]
        constants = scenario.slice_names.index(group.slice), group.size, max([group.size, *sizes])
        parts.append(np.column_stack([centre, radius, np.tile(constants, (len(centre), 1))]))
    x, y, radius, slices, size, room = np.concatenate(parts).T
    if room.sum() > MAX_USERS:
        raise InputError(f"groups: {room.sum():,.0f} users are over the limit of {MAX_USERS:,}")
    first = np.concatenate([[0], np.cumsum(room)]).astype(np.int64)
    return Groups(slices.astype(np.int64), first, np.stack([x, y], 1), radius.copy(), size.copy())


@njit(cache=True, inline="always")
def _choose_target(
    motion: Floats, user: int, groups: Groups, group: int, key: np.uint64, mean_pause_s: float
) -> None:
    distance = groups.radius_m[group] * math.sqrt(uniform_at(key, 0))
    angle = math.tau * uniform_at(key, 1)
    motion[user, TARGET_X] = groups.centre_m[group, 0] + distance * math.cos(angle)
    motion[user, TARGET_Y] = groups.centre_m[group, 1] + distance * math.sin(angle)
    motion[user, PAUSE] = -mean_pause_s * math.log(uniform_at(key, 2))


@njit(cache=True)
def scatter(motion: Floats, groups: Groups, key: np.uint64, mean_pause_s: float) -> None:
    """Drop every user at a uniform place in its group's disc."""
    for group in range(len(groups.slice)):
        for user in range(groups.first[group], groups.first[group + 1]):
            _choose_target(motion, user, groups, group, fold(fold(key, user), 0), mean_pause_s)
            motion[user, X], motion[user, Y] = motion[user, TARGET_X], motion[user, TARGET_Y]
            _choose_target(motion, user, groups, group, fold(fold(key, user), 1), mean_pause_s)


@njit(cache=True)
def _walk(
    motion: Floats,
    groups: Groups,
    key: np.uint64,
    seconds: float,
    speed_mps: float,
    mean_pause_s: float,
) -> None:
    """Random waypoints with pauses. A user who arrives stays at least until the next snapshot."""
    for group in range(len(groups.slice)):
        for user in range(groups.first[group], groups.first[group + 1]):
            motion[user, PAUSE] -= seconds
            if motion[user, PAUSE] >= 0:
                continue
            reach = -motion[user, PAUSE] * speed_mps
            motion[user, PAUSE] = 0
            east = motion[user, TARGET_X] - motion[user, X]
            north = motion[user, TARGET_Y] - motion[user, Y]
            distance = math.hypot(east, north)
            part = reach / distance if reach < distance else 1.0
            motion[user, X] += part * east
            motion[user, Y] += part * north
            if part == 1:
                _choose_target(motion, user, groups, group, fold(key, user), mean_pause_s)


@njit(cache=True)
def _attach(
    found: Array,
    serving: Array,
    motion: Floats,
    groups: Groups,
    coverage: Coverage,
    mask: Floats,
    deployed: Array,
    powered: Array,
    key: np.uint64,
    margin: float,
) -> int:
    """Choose each active user's cell, list `(run, pixel, rank)` in `found` and return the count.

    A user keeps its cell while that is within `margin` of the strongest one that is on.
    """
    west_m, south_m, pixel_m, tiles, cells, power = coverage
    slices, first, _, _, sizes = groups
    count = 0
    for group in range(len(slices)):
        index = slices[group]
        # The group's own offset rounds its head count without bias.
        idle = first[group] + int(mask[index] * sizes[group] + uniform_at(key, group))
        for user in range(first[group], first[group + 1]):
            current, serving[user] = serving[user], -1
            if user >= idle:
                continue
            column = int((motion[user, X] - west_m) / pixel_m)
            pixel = pixel_at(tiles, column, int((motion[user, Y] - south_m) / pixel_m))
            best = -1
            for rank in range(cells.shape[1]):
                if powered[cells[pixel, rank]]:
                    if best < 0:
                        best = rank
                    if current < 0 or power[pixel, rank] * margin < power[pixel, best]:
                        break
                    if cells[pixel, rank] == current:
                        best = rank
                        break
            if best >= 0 and deployed[cells[pixel, best], index]:
                serving[user] = cells[pixel, best]
                found[count, 0] = serving[user] * len(mask) + index
                found[count, 1], found[count, 2] = pixel, best
                count += 1
    return count


@njit(cache=True, error_model="numpy")
def _link(
    found: Array, coverage: Coverage, first: Array, interferers: Array, coupling: Array
) -> None:
    """Write one snapshot's links, by a counting sort of the `found` users."""
    cells, power, ranks = coverage.cells, coverage.power, interferers.shape[1]
    first[:] = 0
    for entry in range(len(found)):
        first[found[entry, 0]] += 1
    for run in range(1, len(first)):
        first[run] += first[run - 1]
    for entry in range(len(found) - 1, -1, -1):
        run, pixel, own = found[entry, 0], found[entry, 1], found[entry, 2]
        first[run] -= 1
        row = first[run]
        scale = np.float32(1) / power[pixel, own]
        # The weak cells beyond the cut are taken to be as loaded as the kept ones on average.
        rest = power[pixel, ranks + 1] / np.float32(max(ranks, 1))
        for rank in range(ranks):
            other = np.uint32(rank + (rank >= own))
            interferers[row, rank] = cells[pixel, other]
            coupling[row, rank] = (power[pixel, other] + rest) * scale
        coupling[row, ranks] = scale


@njit(cache=True)
def advance(
    links: Links,
    motion: Floats,
    serving: Array,
    groups: Groups,
    coverage: Coverage,
    mask: Floats,
    deployed: Array,
    powered: Array,
    key: np.uint64,
    slot: int,
    seconds: float,
    speed_mps: float,
    mean_pause_s: float,
    margin: float,
) -> None:
    """Move users through a slot's snapshots, attach the active ones and write their `links`.

    `serving[user]` is the user's one cell, or -1 while it is idle, has no cell that is on, or
    has one where its slice is not `deployed[cell, slice]`.
    """
    snapshots = len(links.first)
    found = np.empty((len(motion), 3), np.uint32)
    for snapshot in range(snapshots):
        moment = fold(fold(key, 0), slot * snapshots + snapshot)
        _walk(motion, groups, moment, seconds / snapshots, speed_mps, mean_pause_s)
        count = _attach(
            found, serving, motion, groups, coverage, mask, deployed, powered, fold(key, 1), margin
        )
        first, interferers, coupling = links
        _link(found[:count], coverage, first[snapshot], interferers[snapshot], coupling[snapshot])
