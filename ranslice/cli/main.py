"""The entry point: gathers the commands and turns errors into one line."""

import importlib
import pkgutil
import sys

import typer

from ranslice.cli import commands
from ranslice.errors import RansliceError


def build_app() -> typer.Typer:
    """The application, with the `app` of every module in `ranslice.cli.commands`."""
    app = typer.Typer(
        help="Train and transfer multi-agent policies for 5G RAN slicing.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        return build_app()(arguments, prog_name="ranslice", standalone_mode=False) or 0
    except typer.TyperException as error:
        print(error.format_message(), file=sys.stderr)  # type: ignore[attr-defined]
        return 2
    except (RansliceError, OSError) as error:
        print("error:", *str(error).splitlines(), file=sys.stderr)
        return 1
