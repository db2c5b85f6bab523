"""Pins what each built-in scenario does. Run this file to record a deliberate change."""

import json
from pathlib import Path

import numpy as np
import pytest

from ranslice.envs.kpis import FIELDS
from ranslice.envs.loading import build_world, built_in_scenarios, load_scenario

REFERENCE = Path(__file__).with_name("reference_kpis.json")


def mean_kpis(name):
    world = build_world(load_scenario(name).lasting(48))
    shares = world.reset(0).share
    slots = [world.step(np.full(shares.shape, 1 / shares.shape[1])) for _ in range(48)]
    means = np.mean([kpis.table for kpis in slots], axis=(0, 2, 3))
    reward = np.mean([world.reward(kpis) for kpis in slots])
    return dict(
        zip((*FIELDS, "reward"), [float(f"{v:.6g}") for v in (*means, reward)], strict=True)
    )


@pytest.mark.parametrize("name", built_in_scenarios())
def test_kpis_are_as_recorded(name):
    assert mean_kpis(name) == pytest.approx(json.loads(REFERENCE.read_text())[name], rel=1e-3)


if __name__ == "__main__":
    lines = (
        f"  {json.dumps(name)}: {json.dumps(mean_kpis(name))}" for name in built_in_scenarios()
    )
    REFERENCE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
