import copy

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ranslice.errors import InputError, RansliceError
from ranslice.trainers.replay import MAX_CAPACITY, Replay


def build(agents=(0, 1), capacity=10):
    return Replay(agents=agents, capacity=capacity, observation_size=3, action_size=2, seed=0)


def transitions(start, stop, agents=(0, 1)):
    """Each number says which agent, transition and field it belongs to."""
    reward = 1000.0 * np.array(agents)[:, None] + np.arange(start, stop)
    base = reward[..., None]
    return base + np.arange(1, 4) / 16, base + np.arange(4, 6) / 16, reward, -base - np.ones(3)


def fields(batch):
    return tuple(field.numpy() for field in batch)


@given(st.lists(st.integers(1, 25), max_size=8))
def test_it_holds_the_newest_transitions_oldest_first(counts):
    replay, total = build(), 0
    for count in counts:
        replay.add(*transitions(total, total + count))
        total += count
    assert len(replay) == min(total, 10)
    np.testing.assert_equal(fields(replay.contents()), transitions(max(total - 10, 0), total))


@pytest.mark.parametrize(("added", "held"), [(4, range(4)), (13, range(3, 13))])
def test_samples_are_whole_transitions_drawn_evenly_from_the_agents_own(added, held):
    replay = build()
    for step in range(added):
        replay.add(*transitions(step, step + 1))
    batch = replay.sample(20_000).batch()
    steps = batch.reward.numpy().astype(int) % 1000
    expected = tuple(field[[[0], [1]], steps] for field in transitions(0, added))
    np.testing.assert_equal(fields(batch), expected)
    for row in steps:
        values, counts = np.unique(row, return_counts=True)
        assert values.tolist() == list(held)
        np.testing.assert_allclose(counts, 20_000 / len(held), rtol=0.1)
    assert (steps[0] != steps[1]).mean() > 0.7
    assert (replay.sample(20_000).batch().reward != batch.reward).float().mean() > 0.7


def test_an_agent_draws_the_same_alone_and_in_a_stack():
    stack, alone = build([3, 7]), build([7])
    stack.add(*transitions(0, 9, [3, 7]))
    alone.add(*transitions(0, 9, [7]))
    assert (
        stack.sample(32).batch().reward[1].tolist() == alone.sample(32).batch().reward[0].tolist()
    )


@pytest.mark.parametrize("added", [0, 4, 13])
def test_a_restored_replay_continues_exactly(added):
    replay, restored = build(), build()
    for step in range(added):
        replay.add(*transitions(step, step + 1))
        replay.sample(2)
    state = replay.state_dict()
    assert state["observation"].shape == (2, min(added, 10), 3)
    restored.add(*transitions(50, 57))
    restored.load_state_dict(state)
    for step in range(added, added + 12):
        for each in (replay, restored):
            each.add(*transitions(step, step + 1))
        np.testing.assert_equal(
            fields(restored.sample(8).batch()), fields(replay.sample(8).batch())
        )


def test_a_deep_copy_fills_on_its_own():
    replay = build()
    replay.add(*transitions(0, 12))
    clone = copy.deepcopy(replay)
    clone.add(*transitions(12, 15))
    np.testing.assert_equal(fields(clone.contents()), transitions(5, 15))
    np.testing.assert_equal(fields(replay.contents()), transitions(2, 12))


def test_unused_capacity_takes_no_memory():
    def use(capacity):
        replay = build(range(100), capacity)
        replay.add(*transitions(0, 5, range(100)))
        replay.sample(32).batch()
        return replay, psutil.Process().memory_info().rss

    (_, before), (_, after) = use(10), use(200_000)  # 720 MB when full
    assert after - before < 50e6


def test_bad_input_is_refused_and_nothing_is_lost():
    replay = build()
    with pytest.raises(RansliceError, match="empty"):
        replay.sample(1)
    replay.add(*transitions(0, 4))
    with pytest.raises(InputError, match=r"shapes \[\(1, 2, 3\)"):
        replay.add(*transitions(0, 2, [0]))
    with pytest.raises(InputError, match="shapes"):
        replay.load_state_dict(build([0]).state_dict())
    np.testing.assert_equal(fields(replay.contents()), transitions(0, 4))
    for capacity in (0, MAX_CAPACITY + 1):
        with pytest.raises(InputError, match="replay capacity"):
            build(capacity=capacity)
