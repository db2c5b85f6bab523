import copy

import numpy as np
import pytest
import torch

from ranslice.policies.batch import Batch
from ranslice.policies.dqn import DQN, DQNSettings

VARIANTS = [{}, {"double": True}, {"dueling": True}, {"double": True, "dueling": True}]


def build(agents=(0, 1), inputs=5, choices=11, **changes):
    settings = DQNSettings(**{"hidden": (24, 16), "discount": 0.8, "target_period": 4} | changes)
    return DQN(agents=agents, inputs=inputs, choices=choices, settings=settings, seed=2)


@pytest.mark.parametrize("variant", VARIANTS)
def test_updates_agree_with_autograd(
    mlp, variant, batches, to_module, assert_same_weights, as_sample
):
    def q(network, x):
        y = network(x)
        return y[:, :1] + y[:, 1:] - y[:, 1:].mean(1, keepdim=True) if "dueling" in variant else y

    learner = build(**variant)
    online = to_module(learner.state_dict()["network"], 1)
    target, optimiser = copy.deepcopy(online), torch.optim.Adam(online.parameters(), 2e-3)
    for step, batch in enumerate(batches(10, agents=2, size=20, inputs=5, choices=11), start=1):
        observation, action, reward, following = (part[1].double() for part in batch)
        best = q(online if "double" in variant else target, following).argmax(1)
        y = reward + 0.8 * q(target, following)[range(20), best].detach()
        loss = (q(online, observation)[range(20), action[:, 0].long()] - y).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 4 == 0:
            target = copy.deepcopy(online)
        assert learner.update(as_sample(batch))[1].item() == pytest.approx(loss.item(), abs=1e-6)

    state = learner.state_dict()["network"]
    assert_same_weights(state, 1, online)
    assert_same_weights(state["target"], 1, target)
    values = learner.values(batch.observation.numpy())
    np.testing.assert_allclose(values[1], q(online, observation).detach(), atol=1e-5)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_row_saved_from_a_stack_continues_alone_bit_for_bit(variant, batches, row_of, as_sample):
    stack, alone = build([4, 5, 6], **variant), build([5], **variant)
    for step, batch in enumerate(batches(10, agents=3, size=20, inputs=5, choices=11)):
        if step == 3:
            alone.load_state_dict(row_of(stack.state_dict(), 1))
        stack.update(as_sample(batch))
        if step >= 3:
            alone.update(as_sample(Batch(*(part[1:2] for part in batch))))
    np.testing.assert_equal(alone.state_dict(), row_of(stack.state_dict(), 1))


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_learns_the_values_of_a_two_state_chain(variant, as_sample):
    """Choice c leads to state c. Choice 0 pays 0.1, and choice 1 pays 1 only in state 1."""
    learner = build([0], inputs=2, choices=2, target_period=20, **variant)
    states, choices = torch.tensor([[0, 0, 1, 1]]), torch.tensor([[0, 1, 0, 1]])
    reward, one_hot = torch.tensor([[0.1, 0, 0.1, 1]]), torch.eye(2)
    for _ in range(800):
        learner.update(
            as_sample(Batch(one_hot[states], choices[..., None].float(), reward, one_hot[choices]))
        )
    # V(1) = 1 / (1 - 0.8) = 5, V(0) = 0.8 * 5 = 4, and choice 0 is worth 0.1 + 0.8 * 4.
    np.testing.assert_allclose(learner.values(np.eye(2)[None]), [[[3.3, 4], [3.3, 5]]], atol=0.02)
