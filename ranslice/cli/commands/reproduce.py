"""`ranslice reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from ranslice.cli import options
from ranslice.errors import RansliceError

app = typer.Typer()


@app.command()
def reproduce(
    studies: Annotated[
        list[str], typer.Argument(metavar="STUDY", help="Built-in names, YAML files or `all`.")
    ],
    out: Annotated[str, typer.Option(help="A folder. Studies share the runs in it.")] = "results",
    seeds: Annotated[int | None, typer.Option(help="How many seeds; else the study's.")] = None,
    first_seed: Annotated[int | None, typer.Option(help="The first of them.")] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="ENTRY", help="Run just this entry, beside the baselines."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Only check that it works, with very short runs.")
    ] = False,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of every scenario."),
    ] = None,
    sites: options.Sites = None,
    traffic: options.Traffic = None,
    jobs: Annotated[
        int | None, typer.Option(help="Runs at a time; else one a core, up to 8.")
    ] = None,
    ray: options.Ray = None,
    device: options.Device = "cpu",
    report: Annotated[bool, typer.Option(help="Also draw each study's report.html.")] = True,
) -> None:
    """Run studies over seeds and test their claims. Finished runs are reused."""
    arguments = options.library_arguments(locals())
    from ranslice.cli.tables import print_table
    from ranslice.studies import reproducing, tables
    from ranslice.studies.results import Results

    failures = []

    def show(folder: Path, results: Results) -> None:
        for title, header, rows in tables.study_tables(results, intervals=False):
            print_table(f"\n{results.study.name}: {title}", header, rows)
        minutes = sum(results.cpu_seconds().values()) / 60
        for warning in tables.warnings(results):
            print(warning)
        print(f"Its runs took {minutes:.1f} CPU-minutes. Intervals and report: {folder}")
        failures.extend(results.failures())

    reproducing.reproduce(**arguments, progress=True, on_done=show)
    if failures:
        raise RansliceError(f"{len(failures)} failed; the same command tries them again")
