import runpy
from pathlib import Path

import pytest

CHECK = runpy.run_path(Path(__file__).parents[3] / "benchmarks/flow_against_packets.py")


def both(users, utilisation, packet_bytes, budget):
    case = (users, utilisation * budget * CHECK["CAPACITY_MBPS"] / users, packet_bytes, budget)
    return CHECK["flow_level"](*case), CHECK["packet_level"](*case)


@pytest.mark.parametrize(("packet_bytes", "budget"), [(100, 1), (200, 0.1), (1500, 0.25)])
@pytest.mark.parametrize("utilisation", [0.2, 0.8])
@pytest.mark.parametrize("users", [1, 2, 5, 10])
def test_the_flow_level_model_agrees_with_real_queues(users, utilisation, packet_bytes, budget):
    (flow_mbps, flow_ms), (packet_mbps, packet_ms) = both(users, utilisation, packet_bytes, budget)
    assert flow_mbps == pytest.approx(packet_mbps, rel=0.05)
    assert flow_ms == pytest.approx(packet_ms, rel=0.25)


def test_both_serve_just_the_budget_in_overload():
    (flow_mbps, _), (packet_mbps, _) = both(users=5, utilisation=2, packet_bytes=200, budget=0.25)
    assert (flow_mbps, packet_mbps) == pytest.approx((2, 2), rel=1e-3)
