import numpy as np
import pytest
from scipy import stats

from ranslice.envs.loading import load_scenario
from ranslice.envs.packet import PacketCell
from ranslice.envs.packet.cell import draw_tables
from ranslice.envs.packet.distributions import Lognormal, Pareto, UserCount, first_gaps

# Table I of Nagib et al., as (mean, cap) for video, VoLTE and URLLC.
EXPERT_USERS = [(12, 20), (12, 20), (2, 7)]
LEARNER_USERS = [(8, 13), (23, 36), (1, 4)]
EXPERT_GAPS_MS = [(6, 12.5), (80, 160), (180, None)]
LEARNER_GAPS_MS = [(4, 6), (50, 100), (100, None)]
EXPERT_BYTES = [(100, 250), (40, 40), (2e6, 5e6)]
LEARNER_BYTES = [(60, 150), (80, 80), (1e6, 2e6)]
TABLE = {
    "packet-cell": (EXPERT_USERS, EXPERT_GAPS_MS, EXPERT_BYTES),
    "packet-seed": (EXPERT_USERS, EXPERT_GAPS_MS, EXPERT_BYTES),
    "packet-users": (LEARNER_USERS, EXPERT_GAPS_MS, EXPERT_BYTES),
    "packet-traffic": (LEARNER_USERS, LEARNER_GAPS_MS, LEARNER_BYTES),
}


@pytest.mark.parametrize("name", TABLE)
def test_the_kernels_tables_have_the_papers_means_and_caps(name):
    _, gaps, sizes = TABLE[name]
    for service, gap, size in zip(load_scenario(name).slices, gaps, sizes, strict=True):
        _, gap_ticks, bits = draw_tables(service, tick_ms=1e-5)
        for values, (mean, cap) in ((gap_ticks * 1e-5, gap), (bits / 8, size)):
            assert values.mean() == pytest.approx(mean, rel=1e-3)
            assert cap is None or 0.99 * cap <= values.max() <= cap


@pytest.mark.parametrize("name", TABLE)
def test_simulated_traffic_has_the_papers_means_and_caps(name):
    (mean_users, most_users), (gap_ms, _), (size, _) = (
        np.array(part, dtype=float).T for part in TABLE[name]
    )
    cell = PacketCell(load_scenario(name))
    cell.reset(0)
    users, packets, offered = np.empty((3, 20_000, 3))
    for window in range(len(users)):
        users[window] = cell.step(cell.splits[1:2]).users
        totals = cell.window.totals()
        packets[window], offered[window] = totals["packets"], totals["offered_bytes"]
    assert users.mean(axis=0) == pytest.approx(mean_users, rel=0.02)
    assert users.max(axis=0).tolist() == most_users.tolist()
    assert 1000 * users.sum(axis=0) / packets.sum(axis=0) == pytest.approx(gap_ms, rel=0.01)
    assert offered.sum(axis=0) / packets.sum(axis=0) == pytest.approx(size, rel=0.005)


def test_pareto_quantiles_are_those_of_a_truncated_pareto():
    table = Pareto(kind="pareto", mean=6, max=12.5).quantiles()
    law = stats.truncpareto(1.2, 12.5 / table[0], scale=table[0])
    assert law.mean() == pytest.approx(6, rel=1e-3)
    assert stats.kstest(table, law.cdf).statistic < 1e-3


@pytest.mark.parametrize(("mean", "std", "cap"), [(2e6, 0.722e6, 5e6), (1e6, 0.5e6, 2e6)])
def test_lognormal_has_its_spread_after_truncation(mean, std, cap):
    table = Lognormal(kind="lognormal", mean=mean, std=std, max=cap).quantiles()
    assert (table.mean(), table.std()) == pytest.approx((mean, std), rel=1e-6)
    # The log of the density of log x, which is 1 / spacing, is a parabola.
    logs = np.log(table[40:-40])
    _, (residual,), *_ = np.polyfit((logs[1:] + logs[:-1]) / 2, np.log(np.diff(logs)), 2, full=True)
    assert residual < 1e-6


def test_user_counts_are_poisson_below_the_cap():
    chances = UserCount(mean=8, max=13).probabilities()
    poisson = stats.poisson.pmf(np.arange(14), chances[1] / chances[0])
    assert chances == pytest.approx(poisson / poisson.sum())
    assert chances @ np.arange(14) == pytest.approx(8)


def test_the_first_gap_is_the_residual_life():
    gaps = (np.arange(4096) + 0.5) / 4096 * 160
    assert first_gaps(gaps).mean() == pytest.approx(160 / 3, rel=1e-3)  # E[X^2] / 2 E[X]
    assert first_gaps(np.full(4096, 160.0)) == pytest.approx(gaps)
