"""What Ray gains and costs, in wall time. Run it on an idle Linux machine with two cores or more.

python benchmarks/cluster.py scaling   # eight jobs on one core and on two, start-up included
python benchmarks/cluster.py workers   # the time of a slot, and the result, by number of workers
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from functools import partial

from timing import ENVIRONMENT, RANSLICE


def sweep_seconds(cores, steps):
    """The time of the whole command, with Ray and all its processes kept to some cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    with tempfile.TemporaryDirectory() as out:
        command = [RANSLICE, "sweep", "--method=tl-dirp", "--seeds=8", f"--steps={steps}"]
        began = time.perf_counter()
        subprocess.run(
            [*command, f"--parallel={cores}", f"--out={out}"],
            check=True,
            env=ENVIRONMENT,
            capture_output=True,
            preexec_fn=partial(os.sched_setaffinity, 0, allowed),
        )
        return time.perf_counter() - began


def scaling(steps, rounds):
    times = [[sweep_seconds(cores, steps) for cores in (1, 2)] for _ in range(rounds)]
    one, two = map(statistics.median, zip(*times, strict=True))
    print(f"8 tl-dirp jobs of {steps:,} slots: {one:.0f} s on one core, {two:.0f} s on two")
    print(f"two cores are {one / two:.2f}x as fast")


def workers(steps, counts):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    import ranslice

    print("workers  ms a slot  reward    reward while learning")
    for count in (None, *counts):
        with tempfile.TemporaryDirectory() as out:
            run = ranslice.train(method="tl-dirp", steps=steps, workers=count, out=out)
            speeds = EventAccumulator(out).Reload().Scalars("speed/slots_per_second")
        slot_ms = 1000 / statistics.median(at.value for at in speeds if at.step > steps / 2)
        rewards = f"{run['reward']:.6f}  {run['online_reward']:.6f}"
        print(f"{count or 'none':>7}  {slot_ms:9.2f}  {rewards}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["scaling", "workers"])
    parser.add_argument("--steps", type=int, default=10_200)
    parser.add_argument("--rounds", type=int, default=1, help="of scaling")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 3, 12])
    given = parser.parse_args()
    if given.part == "scaling":
        scaling(given.steps, given.rounds)
    else:
        workers(given.steps, given.workers)
