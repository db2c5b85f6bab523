"""The simulator against CRRM, and its cost as the network grows.

python -m venv .venv-crrm && .venv-crrm/bin/pip install CRRM==2.0.2 scipy
python benchmarks/simulator.py --crrm .venv-crrm/bin/python
"""

from timing import compare, in_turn, pin, rate, report  # isort: skip

import argparse
import subprocess
import sys
import time
from functools import partial

import numpy as np

SECONDS = 0.5
STEPS = 100
SHARES = np.array([0.4, 0.15, 0.35, 0.1], np.float32)
ALL_ACTIVE = {"snapshots": 1, "horizon": 10**7, "traffic": {"series": {"flat": [1]}}}
ALWAYS_WALKING = {"mobility": {"speed_mps": 0.02, "mean_pause_s": 0}}


def crrm():
    """Move all 160 users, then path loss, attachment, SINR and throughput for 12 cells."""
    import CRRM

    simulator = CRRM.Simulator(
        CRRM.Parameters(
            n_cell_locations=12, n_ues=160, pathloss_model_name="UMa", smart_update=False
        )
    )
    moves = np.random.default_rng(0).normal(0, 10, (STEPS // 2, 160, 3)) * [1, 1, 0]

    def work():
        for move in (*moves, *-moves):
            simulator.move_ue_locations("all", move)
            simulator.get_UE_throughputs()
        return STEPS

    return work


def product(**settings):
    """Steps through PettingZoo and through arrays. As in CRRM, every user moves in every step."""
    from ranslice.envs import parallel_env

    env = parallel_env("urban-12", **ALL_ACTIVE, **ALWAYS_WALKING, **settings)
    env.reset(seed=0)
    actions = dict.fromkeys(env.agents, SHARES)
    shares = np.tile(SHARES, (len(actions), 1))

    def repeat(step, argument):
        for _ in range(STEPS):
            step(argument)
        return STEPS

    return partial(repeat, env.step, actions), partial(repeat, env.network.step, shares)


def against_crrm(python):
    pin()

    def peer():
        return float(subprocess.check_output([python, __file__, "--as-peer"]).split()[-1])

    for name, work in zip(("PettingZoo", "arrays"), product(), strict=True):
        work()
        report(in_turn({name: partial(rate, work, SECONDS), "CRRM": peer}), unit="steps/s")


def scaling():
    for sites in (4, 40, 400, 4000):
        began = time.process_time()
        _, arrays = product(layout={"sites": sites}, radio={"pixel_m": 20})
        built = time.process_time() - began
        per_cell = 1e6 / compare({"arrays": arrays}, seconds=0.1, rounds=3)["arrays"] / (3 * sites)
        print(f"{3 * sites:6,} cells: built in {built:5.1f} s, {per_cell:.2f} µs a cell and step")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crrm", metavar="PYTHON", help="a Python that has CRRM")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.as_peer:
        (work := crrm())()
        print(rate(work, SECONDS))
        sys.exit()
    if arguments.crrm:
        against_crrm(arguments.crrm)
    else:
        scaling()
