"""The simulation of one slot: load-coupled interference, scheduling and the KPIs."""

import numpy as np
from numba import njit

from ranslice.arrays import Array, Floats
from ranslice.envs import link
from ranslice.envs.coverage import neighbour_mean
from ranslice.envs.kpis import (
    ACTIVE,
    CQI,
    DELAY,
    LOAD,
    MESSAGE,
    REQUIRED_RATE,
    SHARE,
    THROUGHPUT,
    USERS,
)
from ranslice.envs.scheduler import fair_level, packet_delay_ms, slice_loads
from ranslice.envs.users import Links

TOLERANCE = 1e-4
"""The fixed point is reached when no cell's load moves by more than this in a sweep."""
MAX_SWEEPS = 200


@njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp", "nsz"})
def simulate_slot(
    table: Floats,
    cell_load: Array,
    shares: Floats,
    links: Links,
    neighbours: Array,
    packet_bits: Floats,
    full_buffer: Array,
    lend: bool,
    bandwidth_mhz: float,
    max_efficiency: float,
    scheduler_slot_ms: float,
    fixed_delay_ms: float,
    max_delay_ms: float,
) -> None:
    """Fill in a KPI `table` that holds the requirements, `active` and zeros otherwise.

    A user's SINR counts each interferer's power times its load, and the loads follow from the
    SINRs. Each snapshot sweeps the cells to that fixed point, from and into `cell_load`.
    """
    snapshots, users, ranks = links.interferers.shape
    cells, slices = shares.shape
    sinr = np.empty(users, np.float32)
    rate_mbps = np.empty(users)  # on the whole bandwidth
    user_need = np.empty(users)
    slice_need, loads = np.empty((cells, slices)), np.empty((cells, slices))
    unmet = np.empty(slices)
    for cell, index in np.ndindex(cells, slices):
        table[SHARE, cell, index] = shares[cell, index] * table[ACTIVE, cell, index]
    budgets = table[SHARE]

    for snapshot in range(snapshots):
        first = links.first[snapshot]
        interferers, coupling = links.interferers[snapshot], links.coupling[snapshot]
        for _ in range(MAX_SWEEPS):
            moved = 0.0
            for cell in range(cells):
                for index in range(slices):
                    run = cell * slices + index
                    asked = np.inf if full_buffer[index] else table[REQUIRED_RATE, cell, index]
                    need = 0.0
                    for user in range(first[run], first[run + 1]):
                        impairment = coupling[user, ranks]
                        for rank in range(ranks):
                            impairment += coupling[user, rank] * cell_load[interferers[user, rank]]
                        sinr[user] = np.float32(1) / impairment
                        rate = bandwidth_mhz * link.efficiency(sinr[user], max_efficiency)
                        rate_mbps[user], user_need[user] = rate, asked / rate
                        need += user_need[user]
                    slice_need[cell, index] = need
                load = slice_loads(slice_need[cell], budgets, cell, lend, loads[cell], unmet)
                moved = max(moved, abs(load - cell_load[cell]))
                cell_load[cell] = load
            if moved < TOLERANCE:
                break

        for cell, index in np.ndindex(cells, slices):
            start, stop = first[cell * slices + index], first[cell * slices + index + 1]
            if start == stop:
                continue
            load = loads[cell, index]
            level = np.inf
            if slice_need[cell, index] > load:
                level = fair_level(user_need, start, stop, load)
            served_mbps, quality = 0.0, 0
            for user in range(start, stop):
                served_mbps += min(user_need[user], level) * rate_mbps[user]
                quality += link.cqi(sinr[user])
            delay_ms = max_delay_ms
            if served_mbps > 0:
                reach = max(budgets[cell, index], load)
                if lend:
                    reach = max(reach, 1 - cell_load[cell] + load)
                utilisation = load / reach
                # The mean packet's time alone on all that the slice can reach.
                alone_ms = utilisation * packet_bits[index] / (served_mbps * 1e3)
                radio_ms = packet_delay_ms(alone_ms, stop - start, utilisation, scheduler_slot_ms)
                delay_ms = min(fixed_delay_ms + radio_ms, max_delay_ms)
            table[USERS, cell, index] += stop - start
            table[THROUGHPUT, cell, index] += served_mbps
            table[DELAY, cell, index] += (stop - start) * delay_ms
            table[LOAD, cell, index] += load
            table[CQI, cell, index] += quality

    for cell, index in np.ndindex(cells, slices):
        seen = max(table[USERS, cell, index], 1.0)
        table[THROUGHPUT, cell, index] /= seen
        table[DELAY, cell, index] /= seen
        table[CQI, cell, index] /= seen
        table[USERS, cell, index] /= snapshots
        table[LOAD, cell, index] /= snapshots
        if not lend:  # the mean of capped loads can round to just above the cap
            table[LOAD, cell, index] = min(table[LOAD, cell, index], budgets[cell, index])
    neighbour_mean(neighbours, table[LOAD], table[MESSAGE])
