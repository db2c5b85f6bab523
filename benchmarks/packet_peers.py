"""Stable-Baselines3's DQN and PPO on the packet-level cell's Gymnasium env.

Seeds, length and traffic are those of the `packet-learners` study, which has our own learners.
"""

import numpy as np
import torch
from stable_baselines3 import DQN, PPO

from ranslice.envs import packet_env
from ranslice.trainers.loop import training_seed

STEPS, SEEDS = 12_000, range(5)
SHARED = {"gamma": 0.5, "learning_rate": 1e-3, "policy_kwargs": {"net_arch": [64, 64]}}
PEERS = {
    DQN: {
        "target_update_interval": 100,
        "exploration_fraction": 0.5,
        "exploration_final_eps": 0.02,
    },
    PPO: {"n_steps": 500, "batch_size": 100},
}


def frozen_reward(peer, scenario, seed):
    model = peer(
        "MlpPolicy", packet_env(scenario), seed=seed, device="cpu", **SHARED, **PEERS[peer]
    )
    model.env.seed(training_seed(seed))
    model.learn(STEPS)
    env = packet_env(scenario)
    observation, _ = env.reset(seed=seed)
    rewards = []
    for _ in range(env.scenario.horizon):
        observation, reward, *_ = env.step(model.predict(observation, deterministic=True)[0])
        rewards.append(reward)
    return np.mean(rewards)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for scenario in ("packet-cell", "packet-balanced"):
        for peer in PEERS:
            rewards = np.array([frozen_reward(peer, scenario, seed) for seed in SEEDS])
            print(f"{scenario} {peer.__name__} {rewards.mean():.4f} {rewards.round(4)}", flush=True)
