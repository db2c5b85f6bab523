"""Time `ranslice import kpis` beside a plain pandas read and write of the same log.

    python benchmarks/imports.py [--rows 100000 1000000 10000000]

Each job is a process of its own, so its time includes start-up and its peak memory is its own.
"""

import argparse
import multiprocessing
import sys
import tempfile
from pathlib import Path

from timing import RANSLICE, pin, run_process

PEER = (
    "import sys, pandas; "
    "pandas.read_csv(sys.argv[1], sep=sys.argv[2], decimal=sys.argv[3], parse_dates=['time'])"
    ".to_csv(sys.argv[4], index=False)"
)
CELLS, SLICES = 250, ("video", "web", "stream", "control")


def write_log(path: Path, rows: int, separator: str, decimal: str) -> None:
    """A long log with TS 28.552 counters, ten columns wide."""
    # In another process, since a child's peak memory starts from its parent's.
    with multiprocessing.Pool(1) as pool:
        pool.apply(_write_log, (path, rows, separator, decimal))


def _write_log(path: Path, rows: int, separator: str, decimal: str) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    random, row = np.random.default_rng(0), np.arange(rows)

    def decimals(low: float, high: float) -> pa.Array:
        text = pa.array(random.uniform(low, high, rows).round(2)).cast(pa.string())
        return pc.replace_substring(text, ".", decimal)

    slots = row // (CELLS * len(SLICES))
    table = {
        "time": np.datetime64("2025-01-01", "s") + slots * np.timedelta64(15, "m"),
        "NRCellDU": pa.array([f"cell-{n}" for n in range(CELLS)]).take(row // len(SLICES) % CELLS),
        "slice": pa.array(SLICES).take(row % len(SLICES)),
        "DRB.MeanActiveUeDl": decimals(0, 10),
        "DRB.UEThpDl": decimals(100, 9000),
        "DRB.AirIfDelayDl": decimals(5, 90),
        "RRU.PrbUsedDl": decimals(0, 26),
        "RRU.PrbAvailDl": np.full(rows, 106),
        "cqi": decimals(3, 15),
        "rRMPolicyMinRatio": random.integers(5, 26, rows),
    }
    style = pyarrow.csv.WriteOptions(delimiter=separator, quoting_style="none")
    pyarrow.csv.write_csv(pa.table(table), path, style)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    sizes = parser.parse_args().rows
    pin()
    print("| Rows | Form | MB | Wall s | CPU s | Peak GB | pandas CPU s | pandas / ranslice |")
    for rows, separator, decimal in [*((rows, ",", ".") for rows in sizes), (1_000_000, ";", ",")]:
        with tempfile.TemporaryDirectory() as folder:
            log, ours, theirs = (Path(folder, f"{name}.csv") for name in ("log", "ours", "theirs"))
            write_log(log, rows, separator, decimal)
            wall, cpu, peak, _ = run_process(RANSLICE, "import", "kpis", log, "--out", ours)
            peer = run_process(sys.executable, "-c", PEER, log, separator, decimal, theirs).cpu_s
            form, megabytes = f"1{decimal}5{separator}2{decimal}5", log.stat().st_size / 1e6
            print(
                f"| {rows:,} | `{form}` | {megabytes:.0f} "
                f"| {wall:.1f} | {cpu:.1f} | {peak:.2f} | {peer:.1f} | {peer / cpu:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
