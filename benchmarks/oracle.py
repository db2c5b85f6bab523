"""How far the oracle moves on urban-12 with ten times the search, over two days of five seeds."""

from ranslice.envs.loading import build_world, load_scenario
from ranslice.policies.oracle import Oracle
from ranslice.trainers.evaluation import score

world = build_world(load_scenario("urban-12"))
for seed in range(5):
    usual, harder = (
        score(world, Oracle(world, effort=effort), steps=192, seed=seed).measures()["reward"]
        for effort in (1, 10)
    )
    print(f"seed {seed}: {usual:.5f}, and {harder - usual:+.5f} with ten times the search")
