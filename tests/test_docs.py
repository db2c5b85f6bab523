"""The manual's commands and examples run as written, and its links lead somewhere."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ranslice.cli.main import main
from ranslice.envs.loading import build_world, load_scenario

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run_commands(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "ranslice":
            assert main(arguments) == 0, line


@pytest.fixture
def _beside_the_examples(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("_beside_the_examples")
def test_the_readme_runs_as_written():
    run_commands("README.md")
    summary = json.loads(Path("runs/specialists/summary.json").read_text())
    assert summary["reward"] > summary["baselines"]["traffic"] + 0.04
    names = {}
    exec("".join(blocks("README.md", "python")), names)
    assert len(names["rewards"]) == 12


@pytest.mark.usefixtures("_beside_the_examples")
def test_the_tutorial_runs_as_written():
    run_commands("docs/tutorial.md")
    summary, shadow, budgets = (
        json.loads(Path("runs/town", name).read_text())
        for name in ("run/summary.json", "shadow.json", "budgets.json")
    )
    assert summary["reward"] > summary["baselines"]["traffic"]
    assert shadow["compared"] == 9 * 5
    assert (len(budgets["NrCellDu"]), budgets["fell_back"]) == (9, {})
    video = budgets["NrCellDu"][0]["RRMPolicyRatio"][0]["attributes"]
    assert video["rRMPolicyMemberList"][0]["snssai"] == {"sst": 1, "sd": "000010"}

    alone = "import sys; sys.modules.update(ranslice=None, torch=None, onnx=None)\n"
    printed = subprocess.check_output(
        [sys.executable, "-c", alone + "".join(blocks("docs/tutorial.md", "python"))], text=True
    )
    video, *others = map(float, printed.strip("[]\n").split())
    assert video > max(others)


@pytest.mark.usefixtures("_beside_the_examples")
def test_the_python_examples_run():
    names = {}
    exec(
        "".join(blocks("docs/network-model.md", "python") + blocks("docs/runs.md", "python")), names
    )
    assert names["picture"].ndim == 3
    assert names["summary"]["steps"] == 500


def test_the_scenario_examples_build(tmp_path):
    cells = []
    for text in blocks("docs/scenarios.md", "yaml"):
        (tmp_path / "example.yaml").write_text(text)
        cells.append(len(build_world(load_scenario(tmp_path / "example.yaml")).reset(0).load))
    assert cells == [21, 12]


def test_the_settings_page_is_current():
    page = runpy.run_path(str(ROOT / "docs/make_settings.py"))["page"]()
    assert (ROOT / "docs/settings.md").read_text() == page, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in slugs, f"{target}#{anchor}"
