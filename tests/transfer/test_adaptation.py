import numpy as np
import pytest

from ranslice.transfer.adaptation import (
    PAIRS,
    AdaptationSettings,
    domain_distances,
    domains,
    error_table,
    sweep,
)

SMALL = AdaptationSettings(
    source_slots=96, target_slots=96, max_updates=1200, target_percents=(0, 90)
)
RATE, LAST_USERS, LAST_CQI = 1, 7, 12


@pytest.fixture(scope="module")
def pairs():
    return {name: domains(pair, SMALL, seed=0) for name, pair in PAIRS.items()}


def column(pair, index):
    return [domain.training.inputs[:, index] for domain in pair]


def test_the_pairs_differ_as_table_9_1_says(pairs):
    source, target = column(pairs["more users"], LAST_USERS)
    assert target.mean() / source.mean() == pytest.approx(36 / 20, rel=0.25)
    source, target = column(pairs["wider movement"], LAST_CQI)
    assert target.mean() < source.mean() - 0.5
    source, target = column(pairs["higher requirements"], RATE)
    assert (set(source), set(target)) == ({0.5, 1, 1.5, 2}, {1, 1.5, 2, 2.5})
    source, target = column(pairs["another slice"], RATE)
    assert (set(source), set(target)) == ({0.5, 1, 2}, {0.5, 1, 1.5, 2})
    for domain in pairs["more users"]:
        assert domain.training.time.max() < domain.test.time.min()


def test_a_target_is_further_from_the_source_than_the_source_itself(pairs):
    to_target, to_itself = domain_distances(*pairs["more users"], seed=0)
    assert to_target > to_itself > 0


def test_target_samples_lower_the_error_on_the_target(pairs):
    source, target = pairs["another slice"]
    # Halved labels make a target that the source cannot teach.
    halved = [part[part.inputs[:, RATE] == 1.5] for part in target]
    for part in halved:
        part.satisfaction[:] /= 2
    rows = list(sweep(source, type(target)(*halved), SMALL, seed=0))
    errors = {(row.model, row.target_percent): row for row in rows}
    assert len(errors) == 9
    for model in ("vib", "mlp", "lds"):
        without, with_most, alone = (errors[model, percent] for percent in (0, 90, None))
        assert max(with_most.target, alone.target) < without.target / 2
        assert alone.source > 2 * max(without.source, with_most.source)
    assert not np.isclose(errors["lds", 0].source, errors["mlp", 0].source)


def test_the_table_names_each_error():
    settings = {"source_slots": 16, "target_slots": 8, "max_updates": 5, "target_percents": [0, 50]}
    table = error_table(pair="more users", seed=1, **settings)
    checked = AdaptationSettings(**settings)
    rows = sweep(*domains(PAIRS["more users"], checked, seed=1), checked, seed=1)
    without, half, alone = (row for row in rows if row.model == "vib")
    assert table["vib"]["source_50"] == half.source
    assert table["vib"]["target_only"] == alone.target
    assert table["vib"]["target_mean"] == pytest.approx((without.target + half.target) / 2)
