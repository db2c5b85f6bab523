"""Results on the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

_MEASURES = {
    "reward": "Reward",
    "min_reward": "Worst cell",
    "sla_met": "SLA met",
    "worst_throughput_satisfaction": "Throughput*",
    "worst_delay_satisfaction": "Delay*",
}


def print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[Any]], *, digits: int = 3
) -> None:
    """Print rows. Numbers are rounded and aligned, and text is never read as markup."""
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name, value in zip(header, rows[0], strict=True):
        side: JustifyMethod = "left" if isinstance(value, str) else "right"
        table.add_column(Text(name), justify=side, overflow="fold")
    for row in rows:
        table.add_row(*(Text(f"{v:.{digits}f}" if isinstance(v, float) else str(v)) for v in row))
    print(title)
    Console().print(table)


def print_comparison(name: str, result: Mapping[str, Any], steps: int) -> None:
    """A policy's measures above the baselines'."""
    others = result["baseline_measures"].items()
    players = [(name, result)]
    players += [(n, v) for n, v in others if (n, v["reward"]) != (name, result["reward"])]
    print_table(
        f"{result['scenario']}: {steps:,} slots of unseen users (seed {result['seed']})",
        ["Policy", *_MEASURES.values()],
        ([player, *(values[key] for key in _MEASURES)] for player, values in players),
    )
    print("* satisfaction of the worst slice")
    if result.get("gap_closed") is not None:
        print(f"It closes {result['gap_closed']:.0%} of the gap between traffic and oracle.")


def print_run(summary: Mapping[str, Any]) -> None:
    """How a run ended."""
    print_comparison(summary["method"], summary, summary["evaluation_steps"])
    print(
        f"Learnt from {summary['steps']:,} slots in {summary['seconds']:.0f} s, with a mean reward "
        f"of {summary['online_reward']:.3f} on the way.\nRun folder: {summary['out']}"
    )
