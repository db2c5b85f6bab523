"""Whole commands as a user meets them: wall time and peak memory, on one core."""

from timing import pin  # isort: skip

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RANSLICE = Path(sys.executable).with_name("ranslice")
SMALL = [
    ("first run, compiling", "train urban-12 --method tl-dirp"),
    ("", "train urban-12 --method tl-dirp"),
    ("first run, compiling", "train urban-12 --method sliceset"),
    ("", "train urban-12 --method sliceset"),
    ("", "evaluate need hex-57"),
    ("", "--help"),
]
LARGE = [("", "train city-1200 --method dirp --steps 5000 --evaluation-steps 96")]


def measure(commands, folder, environment):
    for note, command in commands:
        began = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(
            [RANSLICE, *command.split()], cwd=folder, env=environment, **quiet
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"ranslice {command} failed")
        seconds, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
        print(
            f"{seconds:6.1f} s {cpu:6.1f} CPU s {usage.ru_maxrss / 1e6:5.2f} GB  {command}  {note}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--city", action="store_true", help="train on 1,200 cells instead")
    city = parser.parse_args().city
    pin()
    with tempfile.TemporaryDirectory() as folder:
        cold = {} if city else {"NUMBA_CACHE_DIR": folder}
        measure(LARGE if city else SMALL, folder, os.environ | cold)
