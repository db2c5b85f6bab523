import pytest

import ranslice

QUICK = {"horizon": 60, "radio.pixel_m": 40, "exploration_slots": 20, "offline_updates": 10}


@pytest.fixture(scope="session")
def train():
    """`ranslice.train` for a short `tl-dirp` run that spans several episodes."""

    def train(out, settings=None, **options):
        options = {"method": "tl-dirp", "steps": 200, "checkpoint_every": 40} | options
        return ranslice.train("urban-12", out=out, settings=QUICK | (settings or {}), **options)

    return train


@pytest.fixture(scope="session")
def finished(train, tmp_path_factory):
    """The folder of a finished run, which tests must not change."""
    folder = tmp_path_factory.mktemp("finished") / "run"
    train(folder, kpi_log=True)
    return folder
