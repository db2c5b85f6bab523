import json

import numpy as np
import pytest
import yaml

from ranslice.studies.definition import Study
from ranslice.studies.reproducing import reproduce
from ranslice.studies.results import Manifest, Outcome, Results

SMALL = {
    "extends": "urban-12",
    "horizon": 60,
    "layout.sites": 1,
    "radio.pixel_m": 80,
    "methods": {"generalist": {"exploration_slots": 20}},
}
ODD_NAME = "=_<script>$x^$ & 100%|"
POLICIES = """
class Even:
    def act(self, observations, infos):
        return {cell: info["active"] / info["active"].sum() for cell, info in infos.items()}

class FailsOnSomeUsers(Even):
    def __init__(self, users):
        self.users = users

    def act(self, observations, infos):
        if infos["cell_0"]["slot"] == 0 and infos["cell_0"]["cqi"].tolist() == self.users:
            raise RuntimeError("no <b>luck</b>")
        return super().act(observations, infos)

def squares(*, seed, offset):
    return {"square": {"error": seed**2 + offset}}
"""


@pytest.fixture(scope="session")
def small():
    """A three-cell scenario that is quick to build."""
    return SMALL


@pytest.fixture(scope="session")
def odd_name():
    return ODD_NAME


@pytest.fixture(scope="session")
def write_study():
    def write(folder, name="study", **content):
        content = {"scenarios": {"small": SMALL}, "seeds": 1, "evaluation_steps": 30} | content
        (folder / "policies.py").write_text(POLICIES)
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
        return folder / f"{name}.yaml"

    return write


@pytest.fixture(scope="session")
def finished_study(write_study, tmp_path_factory):
    """The folder of a study with every kind of entry, which tests must not change."""
    from ranslice.envs import parallel_env

    folder = tmp_path_factory.mktemp("study")
    users = parallel_env(SMALL).reset(seed=1)[1]["cell_0"]["cqi"].tolist()
    path = write_study(
        folder,
        seeds=2,
        entries={
            "general": {"method": "generalist", "steps": 100},
            "special": {"transfer": "general", "scheme": "model", "steps": 50},
            "frozen": {"run": "general", "steps": 100, "hidden": True},
            "traffic": {"baseline": "traffic", "steps": 100},
            "oracle": {"baseline": "oracle", "hidden": True},
            ODD_NAME: {"policy": "policies.py:Even"},
            "unlucky": {"policy": "policies.py:FailsOnSomeUsers", "arguments": {"users": users}},
            "square": {"computed": "policies.py:squares", "arguments": {"offset": 3}},
        },
        measures=["reward", "gap_closed", "online_reward", "error"],
        similarity="general",
        claims=[{"text": "Luck is needless", "of": "unlucky", "minus": "traffic", "above": -1}],
    )
    return reproduce([path], out=folder / "out", jobs=1)[0]


@pytest.fixture
def results_of(tmp_path):
    """Results from given numbers: `{entry: [{"curve": ..., "reward": ...} for each seed]}`."""

    def build(data, *, entries=None, scenario=None, **study):
        outcomes = []
        for number, (entry, seeds) in enumerate(data.items()):
            for seed, values in enumerate(seeds):
                name = f"{number}-{seed}.json"
                (tmp_path / name).write_text(json.dumps(values, default=np.ndarray.tolist))
                files = {"evaluation": name, "replay": name} if values else {"error": "broke"}
                outcomes.append(Outcome(scenario="here", entry=entry, seed=seed, **files))
        kinds = {name: {"baseline": name} for name in data} | (entries or {})
        study = Study.check(
            {"name": "given", "scenarios": ["here"], "entries": kinds, "seeds": len(seeds)} | study
        )
        scenarios = {"here": scenario or {}}
        manifest = Manifest(study=study, quick=False, scenarios=scenarios, outcomes=outcomes)
        return Results(manifest, tmp_path)

    return build
