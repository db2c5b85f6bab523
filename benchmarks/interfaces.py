"""The cases of `run.py` that call Python, each in a process of its own.

    python benchmarks/interfaces.py FUNCTION ARGUMENT...   # in a folder of `inputs.py`

A function returns its slots per CPU-second, without imports and after a warm-up.
"""

from timing import compare, rate  # isort: skip

import sys
from itertools import cycle

import numpy as np

import ranslice
from ranslice.envs import central_env, parallel_env
from ranslice.envs.loading import build_world, load_scenario

NETWORK, ENDLESS = "network.yaml", {"horizon": 10**7}
WARM_UP_SLOTS = 120


def steady(call):
    """The rate of a call that takes one slot."""

    def work():
        for _ in range(10):
            call()
        return 10

    return compare({"work": work}, seconds=0.1, rounds=3)["work"]


def once(run):
    """The rate of `run(scenario, slots)` over the network's whole horizon."""
    run("urban-12", WARM_UP_SLOTS)
    slots = load_scenario(NETWORK).horizon
    return rate(lambda: [run(NETWORK, slots), slots][1], seconds=0)


def step_arrays():
    world = build_world(load_scenario(NETWORK, ENDLESS))
    world.reset(0)
    return steady(lambda: world.reward(world.step(world.default_shares)))


def step_pettingzoo():
    return _step_agents(env := parallel_env(NETWORK, **ENDLESS), env.network)


def step_rllib():
    from ranslice.trainers.rllib.env import RLlibMultiCellEnv

    return _step_agents(
        env := RLlibMultiCellEnv({"scenario": NETWORK} | ENDLESS), env.cells.network
    )


def _step_agents(env, network):
    env.reset(seed=0)
    actions = dict(zip(env.agents, network.default_shares.astype(np.float32), strict=True))
    return steady(lambda: env.step(actions))


def step_gymnasium():
    env = central_env(NETWORK, **ENDLESS)
    env.reset(seed=0)
    action = env.network.default_shares.ravel().astype(np.float32)
    return steady(lambda: env.step(action))


def act(run, face):
    """A trained policy's decisions on a day of slots, from `dicts` or from `arrays`."""
    from ranslice.trainers.threads import one_thread

    policy, env = ranslice.load_policy(run), parallel_env(NETWORK)
    seen, day = env.reset(seed=0), []
    for _ in range(96):
        observations, *_, infos = env.step(policy.act(*seen))
        seen = observations, infos
        day.append(seen if face == "dicts" else [env.kpis])
    call, slots = policy.act if face == "dicts" else policy.decide, cycle(day)
    with one_thread():
        return steady(lambda: call(*next(slots)))


def learn(method):
    """Building the world and learning in it, with nothing recorded, saved or evaluated."""
    from ranslice.jobs.job import plan_job
    from ranslice.trainers.loop import Rollout, training_seed
    from ranslice.trainers.threads import one_thread

    def run(scenario, slots):
        job = plan_job(scenario, method=method, steps=slots, seed=0, changes={})
        rollout = Rollout(build_world(job.checked_scenario), training_seed(0))
        rollout.learn(job.controller(0), slots, lambda kpis, rewards: None)

    with one_thread():
        return once(run)


def play(baseline):
    """Building the world and playing one baseline in it, with nothing measured."""
    from ranslice.policies.baselines import BASELINES
    from ranslice.trainers.loop import Rollout

    def run(scenario, slots):
        world = build_world(load_scenario(scenario))
        Rollout(world, 0).play(BASELINES[baseline](world, 0), slots, lambda kpis, rewards: None)

    return once(run)


def train(method):
    return once(
        lambda on, slots: ranslice.train(on, method=method, steps=slots, evaluation_steps=96)
    )


class OwnPolicy:
    """The least that a user's policy can do."""

    def act(self, observations, infos):
        return {agent: info["share"] for agent, info in infos.items()}


def evaluate(name):
    policy = OwnPolicy() if name == "own" else name
    return once(lambda scenario, slots: ranslice.evaluate(policy, scenario, steps=slots))


if __name__ == "__main__":
    function, *arguments = sys.argv[1:]
    print("slots a second:", globals()[function](*arguments))
