import numpy as np
import pytest

from ranslice.envs.loading import load_scenario
from ranslice.envs.packet.scenario import quantiles
from ranslice.errors import InputError


def test_the_22_splits_are_equal_thirds_and_all_eighths():
    splits = load_scenario("packet-cell").splits()
    eighths = [(a, b, 8 - a - b) for a in range(1, 7) for b in range(1, 8 - a)]
    assert splits == pytest.approx(np.array([(8 / 3,) * 3, *eighths]) / 8)
    assert len(splits) == 22


def test_the_equal_split_is_listed_once():
    splits = load_scenario("packet-cell", {"split_parts": 6}).splits()
    assert len(np.unique(splits.round(9), axis=0)) == len(splits) == 10


@pytest.mark.parametrize("name", ["packet-cell", "packet-balanced"])
def test_the_experts_cell_is_loaded_to_70_percent(name):
    scenario = load_scenario(name)
    sizes = [quantiles(service.packet_bytes).mean() for service in scenario.slices]
    offered_mbps = scenario.usual_packets() @ sizes * 8e-6
    assert offered_mbps / scenario.capacity_mbps == pytest.approx(0.7, abs=0.005)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"slices.video.users.mean": 21}, r"slices\.0\.users: mean is above max"),
        ({"slices.video.gap_ms.mean": 13}, r"slices\.0\.gap_ms: no truncated law"),
        ({"slices.volte.gap_ms.min": 200}, r"slices\.1\.gap_ms: min is above max"),
        ({"slices.urllc.packet_bytes.std": 4e6}, r"slices\.2\.packet_bytes: no truncated"),
        ({"slices.urllc.gap_ms.kind": "normal"}, r"slices\.2\.gap_ms: .*'normal'"),
        ({"slices.urllc.buffer_bytes": 1000}, "buffer_bytes: too small"),
        ({"slices.volte.buffer_bytes": 10**10}, "buffer_bytes: the queues could hold"),
        ({"slices.volte.gap_ms.max": 0.003}, r"slices\.volte\.gap_ms: over 10,000,000"),
        ({"slices.volte.name": "video"}, "same name"),
        ({"split_parts": 2}, "split_parts"),
        ({"capacity_mbps": 0}, "capacity_mbps"),
    ],
)
def test_a_bad_scenario_names_its_field(changes, message):
    with pytest.raises(InputError, match=message):
        load_scenario("packet-cell", changes)
