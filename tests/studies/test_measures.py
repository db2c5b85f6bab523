import numpy as np
import pytest

from ranslice.studies.measures import sample
from ranslice.studies.parts import Measure

RISING = [0.25, 0.25, 1.0, 1.0, 0.5, 0.5, 1.0, 1.0]
EVENT = {"horizon": 80, "events": [{"slot": 50}]}  # the fifth of eight slots


@pytest.fixture
def measure(results_of):
    results = results_of(
        {
            "mine": [{"curve": RISING, "reward": 0.875, "phases": [{}, {"sla_met": 0.4}]}],
            "traffic": [{"curve": [0.5] * 8, "reward": 0.5}],
            "oracle": [{"reward": 1.0}],
        },
        scenario=EVENT,
    )
    return lambda entry="mine", **keys: sample(results, "here", entry, Measure(**keys))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"of": "reward", "against": "oracle"}, -0.125),
        ({"of": "gap_closed"}, 0.75),
        ({"of": "sla_met", "phase": 2}, 0.4),
        ({"of": "online_reward"}, 5.5 / 8),
        ({"of": "online_reward", "phase": 1}, 0.625),
        ({"of": "online_reward", "phase": 2, "slots": (-3, None)}, 2.5 / 3),
        ({"of": "loss_while_learning"}, 2.5),
        ({"of": "loss_while_learning", "against": "traffic"}, -1.5),
        ({"of": "worst_day", "window": 2, "against": "traffic"}, -0.25),
        ({"of": "slots_at_target", "target": 0.5}, 0.75),
        ({"of": "slots_to_target", "target": 0.9, "window": 2}, 8),
        ({"of": "slots_to_target", "target": 0.9, "window": 2, "stay": False}, 4),
        ({"of": "slots_to_target", "target": 0.9, "window": 1, "phase": 2}, 3),
        ({"of": "slots_to_target", "target": "traffic", "window": 1}, 3),
        ({"of": "slots_to_target", "target": "self", "fraction": 0.8, "window": 2}, 7),
        ({"of": "slots_to_target", "target": 0, "against": "traffic", "window": 1}, 3),
    ],
)
def test_measures_match_hand_calculations(measure, keys, expected):
    found = measure(**keys)
    assert found.values.tolist() == pytest.approx([expected])
    assert (found.failed, found.unreached) == (0, 0)


def test_a_target_never_reached_counts_the_whole_length_and_is_flagged(measure):
    found = measure("traffic", of="slots_to_target", target=0.9, window=2)
    assert (found.values.tolist(), found.unreached) == ([8], 1)


@pytest.mark.parametrize(
    "keys",
    [
        {"of": "rewards"},
        {"of": "online_reward", "phase": 3},
        {"of": "online_reward", "against": "oracle"},
        {"of": "worst_day"},
    ],
)
def test_what_does_not_exist_is_absent_and_not_failed(measure, keys):
    found = measure(**keys)
    assert np.isnan(found.values).all()
    assert not found.failed


def test_curves_of_other_users_are_not_subtracted(results_of):
    data = {"mine": [{"curve": RISING}], "need": [{"curve": RISING * 2}]}
    against = Measure(of="online_reward", against="need")
    assert sample(results_of(data), "here", "mine", against).values.tolist() == [0]
    assert not sample(results_of(data, scenario=EVENT), "here", "mine", against).whole
    elsewhere = {"mine": {"method": "dirp", "seed": 7}}
    assert not sample(results_of(data, entries=elsewhere), "here", "mine", against).whole


def test_a_failed_reference_fails_what_is_measured_against_it(results_of):
    results = results_of({"mine": [{"reward": 1}] * 2, "need": [{"reward": 1}, None]})
    found = sample(results, "here", "mine", Measure(of="reward", against="need"))
    assert (found.failed, found.whole) == (1, False)
