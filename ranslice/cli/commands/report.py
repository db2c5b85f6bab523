"""`ranslice report`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def report(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="RUN", help="Runs, sweeps, studies, or folders of them."),
    ],
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("report.html"),
    export: Annotated[
        Path | None, typer.Option(help="A folder for the figures, and tables as CSV and LaTeX.")
    ] = None,
    format: Annotated[str, typer.Option(metavar="pdf|svg|png", help="Of those figures.")] = "pdf",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
) -> None:
    """Write one self-contained HTML page with tables and figures."""
    arguments = dict(locals())
    from ranslice.studies.report import report

    print(f"Report: {report(**arguments)}")
