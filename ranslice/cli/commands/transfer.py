"""`ranslice transfer`."""

from typing import Annotated

import typer

from ranslice.cli import options

app = typer.Typer()


@app.command()
def transfer(
    run: options.Run,
    scenario: options.OtherScenario = None,
    scheme: Annotated[str | None, typer.Option(help="One from `ranslice list`.")] = None,
    method: Annotated[str | None, typer.Option(help="The method that takes over.")] = None,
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
    """Start new policies from a run's checkpoint and fine-tune them."""
    arguments = options.library_arguments(locals())
    from ranslice import api
    from ranslice.cli.tables import print_run

    print_run(api.transfer(**arguments, progress=True))
