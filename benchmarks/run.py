"""Time every feature through each interface, small and large, and list the worst gaps first.

    python benchmarks/run.py                 # all but the long cases
    python benchmarks/run.py act import      # the cases with one of these words in their names
    python benchmarks/run.py --long --peers .venv-peers/bin/python --crrm .venv-crrm/bin/python

Each case is one process on one core. Gap is its time over that of the bare array loop for the same
work. Growth is the time of a unit of work on the large input over that on the small one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import CASES, Case
from inputs import SIZES, write_inputs
from timing import RANSLICE, Usage, pin, run_process

HERE = Path(__file__).resolve().parent
HEADER = "Case", "Size", "Wall, s", "CPU, s", "Peak, GB", "µs for each", "Gap", "Growth"


def select(words: list[str], *, long: bool) -> list[Case]:
    """The cases that are asked for, with those that they read from or are compared with."""
    names, chosen = set(), []
    for case in reversed(CASES):
        asked = any(word in case.name for word in words) if words else long or not case.long
        if asked or case.name in names:
            names |= {case.bare, case.after}
            chosen.insert(0, case)
    return chosen


def measure(case: Case, folder: Path, counts: dict[str, int]) -> tuple[Usage, float]:
    """What the case's process took, and the seconds of one unit of its work."""
    program, *arguments = case.line.format(**counts).split()
    cold = {"NUMBA_CACHE_DIR": str(folder / "compiled")} if case.cold else {}
    options = {"cwd": folder, "env": os.environ | cold, "preexec_fn": None if case.ray else pin}
    if program != "ranslice":
        usage = run_process(sys.executable, HERE / "interfaces.py", program, *arguments, **options)
        return usage, 1 / (float(usage.output.split("a second:")[1].split()[0]) * counts["cells"])
    usage = run_process(RANSLICE, *arguments, **options)
    units = counts["cells"] * counts["slots"] if case.unit == "cell-slot" else 1
    return usage, (usage.wall_s if case.ray else usage.cpu_s) / counts.get(f"{case.unit}s", units)


def table(results: dict[tuple[str, str], tuple[Usage, float]]) -> str:
    """Markdown, by the larger of gap and growth. Rows without either follow, by time."""
    cases, rows = {case.name: case for case in CASES}, []
    for (name, size), (usage, seconds) in results.items():
        case = cases[name]
        gap = seconds / results[case.bare, size][1] if case.bare else 0
        growth = seconds / results[name, "small"][1] if size == "large" else 0
        figures = f"{usage.wall_s:.1f}", f"{usage.cpu_s:.1f}", f"{usage.peak_gb:.2f}"
        each = f"{1e6 * seconds:,.2f} {case.unit}" if case.unit else ""
        ratios = (f"{ratio:.2f}" if ratio else "" for ratio in (gap, growth))
        cells = name, size if case.unit else "", *figures, each, *ratios
        rows.append(((max(gap, growth), usage.wall_s), cells))
    lines = [HEADER, ["---"] * 2 + ["---:"] * 6, *(cells for _, cells in sorted(rows)[::-1])]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligned = [str.ljust] * 2 + [str.rjust] * 6
    return "\n".join(
        f"| {' | '.join(map(lambda align, *cell: align(*cell), aligned, line, widths))} |"
        for line in lines
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", help="run the cases whose names hold one of these")
    parser.add_argument("--seed", type=int, default=0, help="draws other networks and tables")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    parser.add_argument("--long", action="store_true", help="also train on city-1200")
    parser.add_argument("--peers", metavar="PYTHON", help="also run td3.py with these peers")
    parser.add_argument("--crrm", metavar="PYTHON", help="also run simulator.py with this CRRM")
    given = parser.parse_args()
    if not (cases := select(given.words, long=given.long)):
        parser.error(f"no such case; they are: {'; '.join(case.name for case in CASES)}")

    results = {}
    for size in ["small"] if given.small else SIZES:
        with tempfile.TemporaryDirectory() as folder:
            counts = write_inputs(Path(folder), size, given.seed)
            print(f"{size}:", ", ".join(f"{count:,} {name}" for name, count in counts.items()))
            for case in (case for case in cases if case.unit or size == "small"):
                usage, _ = results[case.name, size] = measure(case, Path(folder), counts)
                print(f"{usage.wall_s:6.1f} s  {case.name}", file=sys.stderr)
    print(f"\n{table(results)}\n", flush=True)
    for script, option in (("td3.py", "peers"), ("simulator.py", "crrm")):
        if python := getattr(given, option):
            subprocess.run([sys.executable, HERE / script, f"--{option}", python], check=True)


if __name__ == "__main__":
    main()
