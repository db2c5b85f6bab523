"""Real signals at random moments, with checkpoints so dense that many land in a write."""

import multiprocessing
import os
import random
import signal
import time

import numpy as np

from ranslice.api import train
from ranslice.jobs.saved import Saved
from ranslice.trainers.run_folder import RunFolder

JOB = {
    "method": "tl-dirp",
    "steps": 400,
    "settings": {"horizon": 90, "radio.pixel_m": 80, "exploration_slots": 20},
    "evaluation_steps": 5,
}


def slots_saved(folder):
    return max((int(path.name[:8]) for path in RunFolder(folder).checkpoints()), default=0)


def test_twenty_kills_change_nothing(tmp_path):
    train(out=tmp_path / "whole", **JOB)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["ranslice.api"])
    folder, chance, killed = tmp_path / "killed", random.Random(0), 0
    for goal in range(2, 360, 18):
        options = {"out": folder, "resume": True, "checkpoint_every": 2}
        process = context.Process(target=train, kwargs=JOB | options)
        goal = max(goal, slots_saved(folder) + 1)
        process.start()
        while process.is_alive() and slots_saved(folder) < goal:
            time.sleep(0.002)
        time.sleep(chance.uniform(0, 0.02))
        assert process.is_alive()
        os.kill(process.pid, chance.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
        process.join()
        killed += process.exitcode != 0
    assert killed == 20

    train(out=folder, resume=True, **JOB)
    whole, resumed = (Saved.open(tmp_path / name).state for name in ("whole", "killed"))
    for part in ("controller", "rollout", "record"):
        np.testing.assert_equal(resumed[part], whole[part])
