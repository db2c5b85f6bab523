"""`ray job submit` against a head on loopback.

It has one node: nodes on one machine would unpack the job's folder over each other.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import ranslice
from ranslice.trainers.ray_start import environment, private_environment

BIN = Path(sys.executable).parent
RUNTIME_ENV = Path(__file__).parents[2] / "launch/runtime-env.yaml"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def head():
    path = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    with private_environment() as at_start, environment(at_start | path):
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            cluster.add_node(
                include_dashboard=True,
                dashboard_port=free_port(),
                dashboard_agent_listen_port=free_port(),
            )
            yield f"http://{cluster.webui_url}"
        finally:
            cluster.shutdown()


def test_the_main_job_runs_on_a_scenario_that_travels_with_it(head, assert_same_run, tmp_path):
    (folder := tmp_path / "work").mkdir()
    (folder / "mine.yaml").write_text("extends: urban-12\nhorizon: 70\nradio: {pixel_m: 40}\n")
    submit = [BIN / "ray", "job", "submit", "--address", head, "--runtime-env", RUNTIME_ENV, "--"]
    train = "ranslice train mine.yaml --method tl-dirp --steps 240 --ray auto --workers 1 --out"
    command = [*submit, *train.split(), tmp_path / "submitted"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr

    ranslice.train(folder / "mine.yaml", method="tl-dirp", steps=240, out=tmp_path / "local")
    assert_same_run(tmp_path / "local", tmp_path / "submitted")
