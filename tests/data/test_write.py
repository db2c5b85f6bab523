import csv

import numpy as np
import pandas as pd
import pytest

from ranslice.data.kpis import read_kpis
from ranslice.data.traffic import read_traffic
from ranslice.data.write import write_table
from ranslice.errors import InputError

NAMES = ["=1+1", "+a", "-a", "@a", "'=a", "'b", "a;=b", 'a,"b"', "NA", "nan", "007", "1,5", "東京"]


def test_names_stay_text_and_values_read_back_exactly(tmp_path):
    times = pd.date_range("2024-03-13", periods=len(NAMES), freq="250ms", unit="us")
    users = np.random.default_rng(0).random(len(NAMES))
    log = pd.DataFrame({"time": times, "cell": NAMES, "slice": NAMES[::-1], "users": users})
    write_table(log, tmp_path / "log.csv")
    for row in csv.reader((tmp_path / "log.csv").read_text("utf-8").splitlines()):
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row)
    pd.testing.assert_frame_equal(read_kpis(tmp_path / "log.csv").table, log, check_exact=True)


@pytest.mark.parametrize("names", [NAMES, ["101", "102"], ["app", "day", "traffic"]])
def test_series_names_in_the_header_read_back(names, tmp_path):
    masks = pd.DataFrame(dict.fromkeys(names, (0.25, 1.0)))
    masks.insert(0, "time", pd.date_range("2024-03-13", periods=2, freq="15min", unit="us"))
    write_table(masks, tmp_path / "masks.csv")
    assert ",=" not in (tmp_path / "masks.csv").read_text("utf-8")
    pd.testing.assert_frame_equal(read_traffic(tmp_path / "masks.csv").table, masks)


def test_an_existing_file_is_kept(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        write_table(pd.DataFrame({"a": [1]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
