"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ranslice.errors import InputError

Run = Annotated[str, Argument(metavar="RUN", help="A run folder or one of its checkpoints.")]
OtherScenario = Annotated[
    str | None,
    Argument(metavar="[SCENARIO]", help="A built-in name or a YAML file; else the run's."),
]
Steps = Annotated[
    int | None, Option(help="Slots to learn from, all stages together; else the method's own.")
]
Seed = Annotated[int, Option(help="Seeds the users and the learner.")]
Out = Annotated[str | None, Option(help="The run folder or a pyarrow URI; else new under runs/.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting of the scenario or the method."),
]
Sites = Annotated[Path | None, Option(help="A site table that replaces the layout.")]
Traffic = Annotated[Path | None, Option(help="A traffic table that drives the masks.")]
Resume = Annotated[bool, Option("--resume", help="Carry on from the last checkpoint in --out.")]
Device = Annotated[str, Option(metavar="cpu|cuda", help="Where the networks run.")]
Engine = Annotated[str, Option(metavar="local|rllib", help="What drives the training.")]
Ray = Annotated[
    str | None, Option(metavar="local|ADDRESS", help="Start a private Ray, or join a cluster.")
]
Workers = Annotated[int | None, Option(help="Spread the cells over this many Ray actors.")]
CheckpointEvery = Annotated[int | None, Option(help="Slots between checkpoints.")]
EvaluationSteps = Annotated[
    int | None, Option(help="Slots of the final evaluation; else the scenario's horizon.")
]
Oracle = Annotated[bool, Option("--oracle", help="Include the oracle baseline, which is slow.")]
KpiLog = Annotated[bool, Option("--kpi-log", help="Write every slot's KPIs to kpis.csv.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    """`KEY=VALUE` strings as a mapping. Values are read as YAML."""
    from ranslice.yaml_files import parse_yaml

    settings = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not (key.strip() and equals):
            raise InputError(f"--set: expected KEY=VALUE, got {assignment!r}")
        settings[key.strip()] = parse_yaml(value, f"--set {key}")
    return settings


def library_arguments(given: dict[str, Any]) -> dict[str, Any]:
    """A command's parameters as the keywords of the library function of the same name.

    Those that were left out are dropped, so that the library's defaults apply.
    """
    arguments = {name: value for name, value in given.items() if value is not None}
    arguments["settings"] = parse_settings(arguments.pop("assignments", None))
    return arguments
