"""Other libraries' TD3 on the task of td3.py, which runs this file in the peers' environment.

    python benchmarks/td3_peers.py NAME

After setting up, it answers each number of seconds on standard input with a line `rate N`.
"""

import os
import sys

from timing import Work, rate  # isort: split

import gymnasium
import numpy as np

AGENTS, INPUTS, OUTPUTS, BATCH, CAPACITY = 12, 24, 4, 32, 10_000
ACTOR, CRITIC, DISCOUNT, HORIZON = (48, 24), (64, 24), 0.1, 2016


class FreeEnv(gymnasium.Env):
    """Costs next to nothing: it replays observations drawn beforehand."""

    observation_space = gymnasium.spaces.Box(0, 1, (INPUTS,))
    action_space = gymnasium.spaces.Box(-1, 1, (OUTPUTS,))
    spec = gymnasium.envs.registration.EnvSpec("free-v0", max_episode_steps=HORIZON)

    def __init__(self):
        self.observations = list(np.random.default_rng(0).random((256, INPUTS), np.float32))
        self.slot = 0

    def reset(self, *, seed=None, options=None):
        return self.observations[0], {}

    def step(self, action):
        self.slot += 1
        return self.observations[self.slot % 256], self.slot % 7 / 7, False, False, {}


def stable_baselines3() -> Work:
    from stable_baselines3 import TD3
    from stable_baselines3.common.noise import NormalActionNoise

    models = [
        TD3(
            "MlpPolicy",
            FreeEnv(),
            buffer_size=CAPACITY,
            learning_starts=0,
            batch_size=BATCH,
            gamma=DISCOUNT,
            action_noise=NormalActionNoise(np.zeros(OUTPUTS), np.full(OUTPUTS, 0.1)),
            policy_kwargs={"net_arch": {"pi": list(ACTOR), "qf": list(CRITIC)}},
            seed=seed,
            device="cpu",
        )
        for seed in range(AGENTS)
    ]

    def work():
        for model in models:
            model.learn(20, reset_num_timesteps=False, log_interval=None)
        return 20 * AGENTS

    return work


def rltools(blas: str) -> Work:
    """It has one width per network; 32 and 48 are the nearest in arithmetic."""
    if blas != "mkl":
        os.environ["RL_TOOLS_DISABLE_MKL"] = "1"
    from rltools import TD3

    module = TD3(
        FreeEnv,
        enable_evaluation=False,
        GAMMA=DISCOUNT,
        ACTOR_BATCH_SIZE=BATCH,
        CRITIC_BATCH_SIZE=BATCH,
        ACTOR_HIDDEN_DIM=32,
        CRITIC_HIDDEN_DIM=48,
        STEP_LIMIT=10**9,
        REPLAY_BUFFER_CAP=CAPACITY,
        interface_name=blas,
    )
    states = [module.State(seed) for seed in range(AGENTS)]

    def work():
        for _ in range(50):
            for state in states:
                state.step()
        return 50 * AGENTS

    return work


def rejax() -> Work:
    """Vectorised over agents. Its sampler scans the whole buffer, so a faster one replaces it."""
    import jax
    from flax import linen
    from gymnax.environments import environment, spaces
    from rejax import TD3
    from rejax.buffers import ReplayBuffer

    observations = jax.numpy.array(FreeEnv().observations)

    class Env:
        default_params = environment.EnvParams(max_steps_in_episode=HORIZON)

        def observation_space(self, params):
            return spaces.Box(0.0, 1.0, (INPUTS,))

        def action_space(self, params):
            return spaces.Box(-1.0, 1.0, (OUTPUTS,))

        def reset(self, key, params):
            return observations[0], 0

        def step(self, key, slot, action, params):
            return observations[slot % 256], slot + 1, slot % 7 / 7, False, {}

    def sample(buffer, count, key):
        index = jax.random.randint(key, (count,), 0, buffer.num_entries)
        return jax.tree.map(lambda field: field[index], buffer.data)

    ReplayBuffer.sample = sample
    td3 = TD3.create(
        env=Env(), buffer_size=CAPACITY, fill_buffer=0, batch_size=BATCH, gamma=DISCOUNT
    )
    td3 = td3.replace(
        actor=td3.actor.clone(hidden_layer_sizes=ACTOR, activation=linen.relu),
        critic=td3.critic.clone(hidden_layer_sizes=CRITIC, activation=linen.relu),
    )
    states = jax.vmap(td3.init_state)(jax.random.split(jax.random.PRNGKey(0), AGENTS))
    train = jax.jit(
        jax.vmap(lambda own: jax.lax.fori_loop(0, 100, lambda _, s: td3.train_iteration(s), own)),
        donate_argnums=0,
    )
    states = jax.tree.map(jax.numpy.copy, states)  # A donated buffer may appear only once.

    def work():
        nonlocal states
        states = jax.block_until_ready(train(states))
        return 100 * td3.policy_delay * AGENTS

    return work


PEERS = {
    "rltools-mkl": lambda: rltools("mkl"),
    "rltools-system-blas": lambda: rltools("system"),
    "rejax": rejax,
}

if __name__ == "__main__":
    work = PEERS[sys.argv[1]]()
    work(), work()
    for seconds in sys.stdin:
        print("\nrate", rate(work, float(seconds)), flush=True)
