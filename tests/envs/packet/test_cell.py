import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ranslice.envs.loading import load_scenario
from ranslice.envs.packet import PacketCell
from ranslice.envs.packet.search import best_fixed_split, fixed_split_rewards
from ranslice.errors import InputError, RansliceError

EventLoop = runpy.run_path(Path(__file__).parents[3] / "benchmarks/packet_event_loop.py")[
    "EventLoop"
]
SHARES = st.lists(st.lists(st.floats(0, 1), min_size=3, max_size=3), min_size=1, max_size=12)


def started(scenario, seed=0, **changes):
    cell = PacketCell(load_scenario(scenario, changes))
    cell.reset(seed)
    return cell


@pytest.mark.parametrize("name", ["packet-cell", "packet-balanced", "packet-balanced-traffic"])
def test_the_kernel_equals_a_plain_event_loop_packet_by_packet(name):
    cell = started(name, seed=3)
    loop = EventLoop(cell.scenario, seed=3)
    loop.step([1 / 3] * 3)
    for shares in [*cell.splits, [0, 0, 0], [0, 0.001, 0], *cell.splits[::5]]:
        kpis, expected = cell.step([shares]), loop.step(list(shares))
        for total, values in cell.window.totals().items():
            assert values.tolist() == [service[total] for service in expected], total
        for index, service in enumerate(expected):
            delays = service["delays_ms"]
            assert sorted(cell.window.delays_ms()[index]) == sorted(delays)
            assert kpis.users[0, index] == service["users"]
            assert kpis.delay_ms[0, index] == pytest.approx(np.mean(delays or [0]))
            assert cell.window.delay_percentiles_ms([50, 99])[:, index] == pytest.approx(
                np.percentile(delays or [0], [50, 99], method="inverted_cdf")
            )


@settings(max_examples=25)
@given(SHARES, st.integers(0, 100))
def test_every_byte_is_served_queued_or_dropped(all_shares, seed):
    cell = started("packet-balanced", seed)
    queued = cell.window.totals()["queued_bytes"]
    for shares in all_shares:
        kpis, totals = cell.step([shares]), cell.window.totals()
        gone = totals["served_bytes"] + totals["dropped_bytes"]
        assert (queued + totals["offered_bytes"] == gone + totals["queued_bytes"]).all()
        assert (totals["served_bytes"] * 8 <= kpis.share[0] * 4.9e6 + 0.01).all()
        assert 0 <= cell.reward(kpis)[0] <= 1
        queued = totals["queued_bytes"]


def test_overload_fills_the_buffers_and_no_more(single_slice):
    users = {"mean": 4, "max": 4}
    cell = started(single_slice(capacity_mbps=0.8, users=users, buffer_bytes=20_000))
    for _ in range(50):
        kpis = cell.step([[1]])
    totals = cell.window.totals()
    assert 4 * 18_000 < totals["queued_bytes"][0] <= 4 * 20_000
    assert totals["served_bytes"][0] == 100_000
    assert totals["dropped_bytes"][0] == pytest.approx(300_000, rel=0.02)
    assert (kpis.load, kpis.throughput_mbps, kpis.required_mbps) == pytest.approx((1, 0.2, 0.8))


@pytest.mark.parametrize("utilisation", [0.3, 0.6, 0.8])
def test_a_single_queue_has_the_mean_delay_of_m_d_1(single_slice, utilisation):
    service_ms = 10.0
    gaps = {"kind": "exponential", "mean": service_ms / utilisation}
    cell = started(single_slice(capacity_mbps=0.8, gap_ms=gaps, window_slots=200_000))
    delays = []
    for _ in range(60):
        cell.step([[1]])
        delays += cell.window.delays_ms()
    expected = service_ms * (1 + utilisation / (2 * (1 - utilisation)))  # Pollaczek-Khinchine
    assert np.concatenate(delays).mean() == pytest.approx(expected, rel=0.03)


def test_a_lone_packet_waits_for_the_next_slot_and_ends_with_a_slot(single_slice):
    cell = started(single_slice(capacity_mbps=7))  # 8,000 bits take 2.3 slots
    delays = []
    for _ in range(300):
        cell.step([[1]])
        delays += [cell.window.delays_ms()[0][50]]
    assert 1.5 < min(delays) < 1.52
    assert 1.98 < max(delays) <= 2.0


def test_round_robin_serves_backlogged_users_equally(single_slice):
    # Each user's only packet takes a second alone; sharing, the three end almost together.
    cell = started(
        single_slice(
            capacity_mbps=8,
            users={"mean": 3, "max": 3},
            gap_ms={"kind": "constant", "value": 10},
            packet_bytes={"kind": "constant", "value": 10**6},
            buffer_bytes=10**6,
            window_slots=20,
        )
    )
    for _ in range(149):
        cell.step([[1]])
    remaining_bits = cell.state_dict()["waiting"][:, 3]
    assert remaining_bits == pytest.approx([4e6] * 3, rel=0.02)


def test_a_starved_slice_reports_its_waiting_packets_and_loses_reward():
    cell = started("packet-cell")
    cell.step([[0, 0.5, 0.5]])
    kpis = cell.step([[0, 0.5, 0.5]])
    assert kpis.throughput_mbps[0, 0] == 0
    assert kpis.delay_ms[0, 0] > 900
    served = np.minimum(kpis.throughput_satisfaction(), 1)
    late = kpis.delay_ms / (kpis.delay_ms + np.array([10, 10, 250]))
    assert cell.reward(kpis) == pytest.approx([np.mean(0.1 * served + 0.9 * (1 - late))])
    assert cell.reward(kpis) < 0.67


def test_traffic_follows_the_seed_and_episode_but_not_the_actions():
    def traffic(cell, split):
        kpis = [cell.step(cell.splits[split, None]) for _ in range(10)]
        return [(window.users.tolist(), window.required_mbps.tolist()) for window in kpis]

    cell = started("packet-cell")
    first = traffic(cell, 1)
    assert traffic(started("packet-cell"), 20) == first
    assert traffic(started("packet-cell", seed=1), 1) != first
    assert traffic(started("packet-seed"), 1) != first
    assert cell.reset().slot == 0
    assert traffic(cell, 1) != first


def test_looking_ahead_is_true_and_changes_nothing():
    cell, untouched = started("packet-balanced"), started("packet-balanced")
    for split in cell.splits[:, None]:
        demand, peeked = cell.coming_demand(), cell.peek(split)
        cell.peek([[0, 0, 0]])
        kpis, totals = cell.step(split), cell.window.totals()
        assert np.array_equal(peeked.table, kpis.table)
        assert np.array_equal(untouched.step(split).table, kpis.table)
        assert np.array_equal(demand.users, kpis.users)
        assert np.array_equal(demand.packets[0], totals["packets"])
        assert demand.mbps[0] == pytest.approx(totals["offered_bytes"] * 8e-6)


def test_a_restored_cell_continues_with_its_queues():
    cell, restored = started("packet-balanced", seed=5), started("packet-balanced")
    cell.reset()
    cell.step([[0.1, 0.005, 0.1]])
    assert (cell.window.totals()["queued_bytes"] > 0).all()
    restored.load_state_dict(cell.state_dict())
    for split in cell.splits[:5, None]:
        assert np.array_equal(restored.step(split).table, cell.step(split).table)
    assert np.array_equal(restored.reset().table, cell.reset().table)


def test_a_window_with_far_more_packets_than_usual_loses_none(single_slice):
    gaps = {"kind": "constant", "value": 1}
    cell = started(single_slice(capacity_mbps=100, users={"mean": 0.2, "max": 5}, gap_ms=gaps))
    users = 0
    while users < 3:
        users = cell.step([[1]]).users[0, 0]
        assert cell.window.totals()["packets"][0] == 1000 * users


def test_the_search_finds_the_split_that_each_preset_needs():
    def eighths(name):
        return (8 * best_fixed_split(load_scenario(name), seed=0, steps=100)).tolist()

    assert eighths("packet-cell") == [1, 1, 6]
    assert eighths("packet-balanced") == [4, 1, 3]
    assert eighths("packet-balanced-users") == [3, 1, 4]


def test_the_search_crosses_episodes_as_a_rollout_does():
    cell = started("packet-cell", seed=2, horizon=2)
    rewards = fixed_split_rewards(cell.scenario, seed=2, steps=3)
    expected = [cell.reward(cell.step(cell.splits[7:8]))[0] for _ in range(2)]
    cell.reset()
    assert rewards[7].tolist() == [*expected, cell.reward(cell.step(cell.splits[7:8]))[0]]


def test_misuse_is_refused():
    with pytest.raises(RansliceError, match="reset"):
        PacketCell(load_scenario("packet-cell")).step([[0.3, 0.3, 0.3]])
    with pytest.raises(InputError, match="cell_0"):
        started("packet-cell").step([[0.3, np.nan, 0.3]])
