import numpy as np
import pytest
from scipy import stats

from ranslice.studies.measures import Sample
from ranslice.studies.parts import Claim
from ranslice.studies.statistics import findings, judge, mean, mean_band, ratio_of_means

USERS = np.array([0.1, 0.5, 0.9, 0.3, 0.7])
"""How hard each seed is. It dwarfs the differences between entries."""
GAIN = np.array([0.010, 0.012, 0.008, 0.011, 0.009])


def claim(**keys):
    return Claim(text="", of="a", **keys)


@pytest.mark.parametrize(("seeds", "least"), [(5, 0.91), (10, 0.935)])
def test_intervals_cover_the_true_mean_about_as_often_as_they_say(seeds, least):
    low, high = mean_band(np.random.default_rng(1).normal(size=(seeds, 1500)))
    assert least < np.mean((low < 0) & (high > 0)) < 0.965


def test_with_many_seeds_the_interval_is_student_s():
    values = np.random.default_rng(2).normal(3, 1, 40)
    expected = stats.t.interval(0.95, 39, values.mean(), stats.sem(values))
    assert mean(values)[1:] == pytest.approx(expected, abs=0.015)


def test_a_ratio_resamples_pairs_together():
    assert ratio_of_means(3 * USERS, USERS) == pytest.approx((3, 3, 3))
    assert np.isnan(ratio_of_means(USERS, USERS - 0.4).high)


@pytest.mark.parametrize(
    ("bounds", "verdict"),
    [
        ({"above": 0}, "holds"),
        ({"above": 0.01}, "inconclusive"),
        ({"above": 0.02}, "does not hold"),
        ({"below": 0}, "does not hold"),
        ({"above": 0, "below": 0.02}, "holds"),
        ({"above": 0, "below": 0.01}, "inconclusive"),
    ],
)
def test_the_verdict_follows_the_paired_interval(bounds, verdict):
    estimate, found, _ = judge(claim(minus="b", **bounds), Sample(USERS + GAIN), Sample(USERS))
    assert estimate.value == pytest.approx(0.01)
    assert found == verdict


def test_few_seeds_quick_runs_and_failures_give_no_verdict():
    positive = claim(above=0)
    assert judge(positive, Sample(USERS))[1] == "holds"
    assert judge(positive, Sample(USERS[:4]))[1:] == ("inconclusive", "under 5 seeds")
    assert judge(positive, Sample(USERS), quick=True)[1:] == ("inconclusive", "quick run")
    estimate, *rest = judge(positive, Sample(np.append(USERS, np.nan), failed=1))
    assert np.isnan(estimate.value)
    assert rest == ["inconclusive", "a run failed"]


def test_a_lower_bound_gives_only_verdicts_that_more_slots_could_not_overturn():
    faster, few, many = claim(over="b", below=0.5), 100 + USERS, 1000 + USERS
    assert judge(faster, Sample(few), Sample(many, unreached=2))[1] == "holds"
    assert judge(faster, Sample(few, unreached=1), Sample(many))[1] == "inconclusive"
    assert judge(faster, Sample(many, unreached=1), Sample(few))[1] == "does not hold"
    assert judge(faster, Sample(many), Sample(few, unreached=1))[1] == "inconclusive"


def test_a_claim_can_compare_two_measures(results_of):
    terms = {"of": "a", "over": {"entry": "a", "measure": "sla_met"}}
    results = results_of(
        {"a": [{"reward": 2 * value, "sla_met": value} for value in USERS]},
        claims=[{"text": "Twice", "above": 1.9, **terms}],
    )
    (found,) = findings(results)
    assert (found.estimate.value, found.verdict) == (pytest.approx(2), "holds")
