import numpy as np
import pandas as pd
import pytest

from ranslice.data.traffic import read_traffic
from ranslice.errors import InputError


def trace(values, period, start="2024-03-13"):
    times = pd.date_range(start, periods=len(values), freq=period)
    return pd.DataFrame({"time": times, "down": values}).dropna().to_csv(index=False)


def test_short_periods_are_averaged_and_scaled_by_the_peak(file_of):
    table = read_traffic(file_of(trace([1, 2, 3, 10, 10, 4], "5min"))).table
    assert table["time"].dt.strftime("%H:%M").tolist() == ["00:00", "00:15"]
    assert table["down"].tolist() == [0.25, 1]


def test_long_periods_are_held(file_of):
    table = read_traffic(file_of(trace([2, 8], "1h"))).table
    assert table["down"].tolist() == [0.25] * 4 + [1] * 4


def test_a_short_gap_is_bridged_and_reported(file_of):
    imported = read_traffic(file_of(trace([2, 2, None, None, 8, 8], "15min")))
    assert imported.table["down"].tolist() == [0.25, 0.25, 0.5, 0.75, 1, 1]
    assert "Filled 2 slots of gaps (30 min in all) by a straight line." in imported.notes


def test_a_long_gap_takes_the_average_day(file_of):
    day = np.arange(1.0, 25)
    values = np.concatenate([day, np.full(24, np.nan), 3 * day])
    table = read_traffic(file_of(trace(values, "1h"))).table
    np.testing.assert_allclose(table["down"][96:192], np.repeat(2 * day / 72, 4), atol=1e-6)


def test_a_wrong_year_is_refused_rather_than_filled(file_of):
    path = file_of(trace([1, 2, 3], "1h") + "2025-03-13 03:00,4\n")
    with pytest.raises(InputError, match=r"row 5, column 'time'.*--max-gap-hours"):
        read_traffic(path)
    assert len(read_traffic(path, max_gap_hours=9000).table) == 365 * 96 + 16


@pytest.mark.parametrize("label", ["service", "whatever"])
def test_long_and_wide_tables_agree(label, examples, file_of):
    long = pd.read_csv(examples / "traffic.csv").melt("time", var_name=label, value_name="MB")
    wide = read_traffic(examples / "traffic.csv").table
    assert wide.columns.tolist() == ["time", "video", "web", "stream", "control"]
    pd.testing.assert_frame_equal(read_traffic(file_of(long.to_csv(index=False))).table, wide)


def test_columns_choose_and_order_the_series(examples):
    table = read_traffic(examples / "traffic.csv", columns={"value": "WEB,video"}).table
    assert table.columns.tolist() == ["time", "web", "video"]


@pytest.mark.parametrize("row", ["{h}, {v}.5", "{h};{v},5", "{h}:00,{v}.5"])
@pytest.mark.parametrize("first", [0, 1])
def test_a_day_profile_needs_no_header(row, first, file_of):
    text = "\n".join(row.format(h=hour, v=hour % 24) for hour in range(first, first + 24))
    table = read_traffic(file_of(text)).table
    np.testing.assert_allclose(table["value"], np.repeat(np.arange(0.5, 24) / 23.5, 4), atol=1e-6)


def test_a_mask_is_not_scaled_again(file_of):
    imported = read_traffic(file_of(trace([0.2, 0.5], "15min")))
    assert (imported.table["down"].tolist(), imported.notes) == ([0.2, 0.5], [])


def test_repeated_times_are_averaged_and_reported(file_of):
    imported = read_traffic(file_of(trace([2, 8], "15min") + "2024-03-13 00:00,6\n"))
    assert imported.table["down"].tolist() == [0.5, 1]
    assert "Averaged 1 value with others of the same time." in imported.notes


def test_a_long_table_with_two_measures_asks_which(file_of):
    with pytest.raises(InputError, match="--column value=NAME"):
        read_traffic(file_of("time,cell,up,down\n2024-03-13,a,1,2\n"))


@pytest.mark.parametrize(
    ("name", "columns", "shape", "busiest"),
    [
        ("barcelona_LesCorts.csv", {"value": "down"}, (920, 2), 20),
        ("kaggle_lte_Cell000113.csv", {}, ((8566 + 26) * 4, 2), 20),
        ("operator_hourly_prb_noised.csv", {}, (120 * 96, 5), 12),
        ("sandvine/mobile_video.csv", {}, (96, 2), 17),
    ],
)
def test_real_traces(name, columns, shape, busiest, real_data):
    table = read_traffic(real_data / "traffic" / name, columns=columns).table
    assert table.shape == shape
    assert table.iloc[:, 1].groupby(table["time"].dt.hour).mean().idxmax() == busiest
