import json
import subprocess
import sys
from importlib.metadata import version

import pytest

from ranslice.cli.main import main

QUICK = ["--steps", "30", "--set", "horizon=20", "--set", "radio.pixel_m=40"]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_train_transfer_and_evaluate(capsys, tmp_path):
    assert main(["train", "--method", "generalist", *QUICK, "--out", "first"]) == 0
    summary = json.loads((tmp_path / "first/summary.json").read_text())
    table = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert ["generalist", f"{summary['reward']:.3f}"] in table
    assert ["need", f"{summary['baselines']['need']:.3f}"] in table

    arguments = ["--scheme", "full-offline", "--set", "layout.sites=2", "--out", "second"]
    assert main(["transfer", "first", "--steps", "10", *arguments]) == 0
    settings = json.loads((tmp_path / "second/settings.json").read_text())
    assert (settings["method"], len(settings["cells"])) == ("dirp", 6)
    capsys.readouterr()

    assert main(["evaluate", "first", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["reward"], result["steps"]) == (summary["reward"], 20)


def test_a_run_named_like_a_baseline_keeps_its_row(capsys):
    assert main(["train", "--method", "generalist", *QUICK, "--out", "runs/traffic"]) == 0
    rows = []
    for policy in ("runs/traffic", "traffic", "traffic --set guard.max_change=0.01"):
        capsys.readouterr()
        assert main(["evaluate", *policy.split()]) == 0
        lines = capsys.readouterr().out.splitlines()
        rows.append(len({line.split()[1] for line in lines if "traffic " in line}))
    assert rows == [2, 1, 2]


def test_a_measured_trace_drives_training(real_data, tmp_path):
    trace = str(real_data / "traffic/barcelona_LesCorts.csv")
    assert main(["import", "traffic", trace, "--column", "value=down", "--out", "t.csv"]) == 0
    assert main(["train", "--method", "tl-dirp", *QUICK, "--traffic", "t.csv", "--out", "run"]) == 0
    (series,) = json.loads((tmp_path / "run/settings.json").read_text())["scenario"]["traffic"][
        "series"
    ].values()
    assert (len(series), max(series)) == (pytest.approx(6892 * 2 / 15, abs=2), 1)


def test_list_and_calibrate(capsys):
    assert main(["list"]) == 0
    names = {line.split()[0] for line in capsys.readouterr().out.splitlines() if line.strip()}
    assert {"urban-12", "hex-57", "city-1200", "tl-dirp", "oracle", "full-offline"} <= names
    assert main(["calibrate", "umi", "--json"]) == 0
    curves = json.loads(capsys.readouterr().out)
    assert list(curves) == ["coupling_gain_db", "sir_db", "sinr_db"]
    assert list(curves["sir_db"]) == [str(percentile) for percentile in range(5, 100, 5)]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train urban12", "did you mean 'urban-12'"),
        ("train mine.yaml", "mine.yaml: no such scenario file"),
        ("train --method td3", "unknown method 'td3'"),
        ("train --steps 0", "steps: "),
        ("train --method tl-dirp --steps 1", "steps: tl-dirp needs at least one for each"),
        ("train --steps many", "--steps"),
        ("train --seed -1", "seed: "),
        ("train --step 5", "--step"),
        ("train --set discount", "--set: expected KEY=VALUE"),
        ("train --method dirp --set discont=0.5", "did you mean 'discount'"),
        ("train --method dirp --set discount=2", "discount: "),
        ("train --set guard.max_change=0", "guard: max_change: "),
        ("train --set slices.web.required_mbps=fast", "slices.1.required_mbps: "),
        ("train --device tpu", "unknown device 'tpu'"),
        ("train --traffic none.csv", "none.csv"),
        ("train --resume", "--out"),
        ("train packet-cell --method dirp", "dirp does not run on packet-cell"),
        ("sweep --method dirp --grid discount", "--grid: expected KEY=VALUE"),
        ("sweep --method dirp --workers 2", "--workers"),
        ("transfer nowhere", "nowhere: no such run"),
        ("transfer .", "holds no checkpoint"),
        ("evaluate trafic", "did you mean 'traffic'"),
        ("evaluate need --steps 0", "steps: "),
        ("calibrate rma", "unknown model 'rma'"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(command, message, capsys, tmp_path):
    assert main(command.split()) in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ")
    assert message in line
    assert not list(tmp_path.iterdir())


def test_the_version_is_the_package_s(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"ranslice {version('ranslice')}\n"


def test_help_imports_no_heavy_library():
    code = (
        "import sys; from ranslice.cli.main import main; main(['--help']);"
        "print({'numpy', 'torch', 'pandas', 'ray'} & set(sys.modules))"
    )
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert lines[0].startswith("Usage: ranslice")
    assert lines[-1] == "set()"
