"""From a built-in name or a YAML file to a checked scenario, and from that to its simulator."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ranslice.envs.network import Network
from ranslice.envs.packet import PacketCell, PacketScenario
from ranslice.envs.scenario import Scenario
from ranslice.envs.world import World, WorldScenario
from ranslice.errors import InputError
from ranslice.settings import Settings, choose, override, unknown
from ranslice.yaml_files import read_yaml

DEFAULT_SCENARIO = "urban-12"
Pathish = str | os.PathLike[str]
ScenarioSource = Pathish | Mapping[str, Any] | Settings | WorldScenario
"""A built-in name, a YAML file, a mapping with the same content, or a checked scenario."""

_KINDS: dict[str, tuple[type[Settings], Callable[[Any], World]]] = {
    "network": (Scenario, Network),
    "packet": (PacketScenario, PacketCell),
}
_BUILT_IN = Path(__file__).with_name("scenarios")
_MAX_EXTENDS = 16


def built_in_scenarios() -> dict[str, Path]:
    """The scenarios that ship with the package, by name."""
    return {path.stem: path for path in sorted(_BUILT_IN.glob("*.yaml"))}


def load_scenario(
    source: ScenarioSource = DEFAULT_SCENARIO, changes: Mapping[str, Any] | None = None
) -> Any:
    """Read a scenario, apply dotted `changes` and check the result.

    The changes `sites` and `traffic` may name a table file. Tables are read into the scenario,
    so that it stands alone afterwards.
    """
    values = _read(source, Path(), depth=0)
    changes = dict(changes or {})
    is_file = isinstance(changes.get("traffic"), str | os.PathLike)
    sites, traffic = changes.pop("sites", None), changes.pop("traffic") if is_file else None
    changes = table_changes(changes, sites=sites, traffic=traffic)
    values = _with_tables(override(values, changes), Path())
    label = os.fspath(source) if isinstance(source, str | os.PathLike) else "scenario"
    return _KINDS[_kind(values)][0].check(values, label)


def table_changes(
    changes: Mapping[str, Any] | None, *, sites: Pathish | None, traffic: Pathish | None
) -> dict[str, Any]:
    """`changes`, followed by those that read a site table and a traffic table, if given."""
    tables = {"layout.file": sites, "traffic.file": traffic}
    return {**(changes or {}), **{key: path for key, path in tables.items() if path is not None}}


def scenario_kind(source: ScenarioSource) -> str:
    """Which simulator `source` is for."""
    return _kind(_read(source, Path(), depth=0, tables=False))


def scenario_keys(source: ScenarioSource) -> set[str]:
    """The top-level keys that `load_scenario` takes as changes to `source`."""
    return {*_KINDS[scenario_kind(source)][0].model_fields, "sites"}


def build_world(scenario: Any, *, copies: int = 1) -> World:
    """The simulator of a checked scenario. Only a network can have several `copies`."""
    if copies != 1:
        return Network(scenario, copies=copies)
    return _KINDS[scenario.kind][1](scenario)


def _kind(values: Mapping[str, Any]) -> str:
    kind = str(values.get("kind", "network"))
    choose("scenario kind", kind, _KINDS)
    return kind


def _read(source: Any, folder: Path, *, depth: int, tables: bool = True) -> dict[str, Any]:
    if isinstance(source, Settings):
        return source.model_dump()
    if isinstance(source, Mapping):
        values = dict(source)
    else:
        path = built_in_scenarios().get(str(source), folder / str(source))
        if not path.is_file():
            if path.suffix:
                raise InputError(f"{path}: no such scenario file")
            raise unknown("scenario", str(source), built_in_scenarios())
        content = read_yaml(path)
        if not isinstance(content, dict):
            raise InputError(f"{path}: a scenario is a YAML mapping of settings")
        values, folder = {"name": path.stem, **content}, path.parent
    if tables:
        values = _with_tables(values, folder)
    if "extends" not in values:
        return values
    if depth == _MAX_EXTENDS:
        raise InputError(f"{source}: extends: scenarios extend each other in a circle")
    parent = _read(values.pop("extends"), folder, depth=depth + 1, tables=tables)
    return dict(override(parent | {"description": ""}, values))


def _with_tables(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Replace `layout.file` and `traffic.file` by what they hold."""
    for section, read in (("layout", _read_cells), ("traffic", _read_series)):
        if isinstance(values.get(section), Mapping) and "file" in values[section]:
            rest = dict(values[section])
            values = values | {section: rest}
            rest.update(read(folder / str(rest.pop("file"))))
    return values


def _read_cells(path: Path) -> dict[str, Any]:
    from ranslice.data.sites import read_sites
    from ranslice.data.table import read_as_given

    table = read_as_given(read_sites, path, "sites").rename(columns={"cell": "name"})
    return {"cells": table.to_dict("records")}


def _read_series(path: Path) -> dict[str, Any]:
    from ranslice.data.table import read_as_given
    from ranslice.data.traffic import read_traffic

    return {
        "series": read_as_given(read_traffic, path, "traffic").drop(columns="time").to_dict("list")
    }
