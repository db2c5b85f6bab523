"""`ranslice train`."""

from typing import Annotated

import typer

from ranslice.cli import options

app = typer.Typer()


@app.command()
def train(
    scenario: Annotated[str, typer.Argument(help="A built-in name or a YAML file.")] = "urban-12",
    method: Annotated[
        str | None,
        typer.Option(help="From `ranslice list`; else sliceset, or tl-dirp on workers or RLlib."),
    ] = None,
    steps: options.Steps = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    assignments: options.Set = None,
    sites: options.Sites = None,
    traffic: options.Traffic = None,
    resume: options.Resume = False,
    device: options.Device = "cpu",
    engine: options.Engine = "local",
    ray: options.Ray = None,
    workers: options.Workers = None,
    checkpoint_every: options.CheckpointEvery = None,
    evaluation_steps: options.EvaluationSteps = None,
    oracle: options.Oracle = False,
    kpi_log: options.KpiLog = False,
) -> None:
    """Train a method and compare it with the baselines on unseen users."""
    arguments = options.library_arguments(locals())
    from ranslice import api
    from ranslice.cli.tables import print_run

    print_run(api.train(**arguments, progress=True))
