"""Time peers and the product in turn, on one pinned core, and report medians and ratios.

Import this module before NumPy or torch, so that their thread pools start with one thread:

    from timing import compare, report

    report(compare({"ranslice": ours, "peer": theirs}), unit="steps/s")
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

ENVIRONMENT = dict(os.environ)
"""As the user had it, for processes that are to choose their own numbers of threads."""

for _library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{_library}_NUM_THREADS"] = "1"

RANSLICE = Path(sys.executable).with_name("ranslice")
Work = Callable[[], float]
"""Does a short piece of work and returns how many units (steps, updates) that was."""


def pin() -> None:
    """Keep this process, and those that it starts, on one core, where the system can."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def rate(work: Work, seconds: float, clock: Callable[[], float] = time.process_time) -> float:
    """Units per second of `clock`, from repeating `work` for at least `seconds`."""
    units, start = 0.0, clock()
    while True:
        units += work()
        if (elapsed := clock() - start) >= seconds:
            return units / elapsed


def in_turn(
    measures: Mapping[str, Callable[[], float]], rounds: int = 5, *, pinned: bool = True
) -> dict[str, float]:
    """The median of each measurement. Taking turns spreads a machine's drift over all of them."""
    if pinned:
        pin()
    results = [{name: measure() for name, measure in measures.items()} for _ in range(rounds)]
    return {name: statistics.median(result[name] for result in results) for name in measures}


def compare(
    contenders: Mapping[str, Work],
    *,
    seconds: float = 0.5,
    rounds: int = 5,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, float]:
    """Each contender's median rate, after one untimed call to warm it up.

    The default clock is this process's CPU time. Pass `time.perf_counter` for work that other
    processes do.
    """
    pin()
    for work in contenders.values():
        work()
    return in_turn(
        {name: lambda work=work: rate(work, seconds, clock) for name, work in contenders.items()},
        rounds,
    )


def report(rates: Mapping[str, float], *, unit: str) -> None:
    """Print the rates, and how many times faster than each of the others the first one is."""
    (product, ours), width = next(iter(rates.items())), max(map(len, rates))
    for name, value in rates.items():
        ratio = "" if name == product else f"  {product} is {ours / value:.2f}x"
        print(f"{name:{width}}  {value:12,.0f} {unit}{ratio}", flush=True)


class Usage(NamedTuple):
    """What a process took, from start to exit, and what it printed."""

    wall_s: float
    cpu_s: float
    peak_gb: float
    output: str


def run_process(*arguments: object, **options: Any) -> Usage:
    """Run a program with the `options` of `Popen`, and raise if it fails."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, arguments)), stdout=log, stderr=log, **options)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s, process.returncode = time.perf_counter() - start, status
        log.seek(0)
        output = log.read()
    if status:
        raise RuntimeError(f"{process.args} failed:\n{output[-2000:]}")
    return Usage(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6, output)
