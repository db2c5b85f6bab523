import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

from ranslice.cli.main import main

ROOT = Path(__file__).parents[1]


def blocks(language):
    text = (ROOT / "docs" / "tutorial.md").read_text()
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def test_the_tutorial_runs_as_written(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    for line in blocks("sh").replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line)
        assert (program, main(arguments)) == ("ranslice", 0), line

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
    printed = subprocess.check_output([sys.executable, "-c", alone + blocks("python")], text=True)
    video, *others = map(float, printed.strip("[]\n").split())
    assert video > max(others)
