from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

import warpcluster as wc
from warpcluster.data.arrays import as_collection
from warpcluster.data.preparation import Preparation
from warpcluster.data.scaling import coarsened, stretched


def readings(times, values=None, ids="a"):
    values = np.arange(len(times), dtype=float) if values is None else values
    return pl.concat(pl.DataFrame({"id": one, "time": times, "value": values}) for one in ids)


def hours(start, count, minutes=60):
    return [start + timedelta(minutes=minutes * step) for step in range(count)]


def prepare(data, **steps):
    return Preparation(**steps, normalise=False).apply(wc.read(data))[0]


@pytest.mark.parametrize(("day", "around_two"), [(date(2026, 3, 29), [1, 1.5, 2]), (date(2026, 10, 25), [1, 2.5, 4])])
def test_a_day_when_the_clocks_change_has_24_points(day, around_two):
    start = datetime(day.year, day.month, day.day - 1, 23 if day.month == 3 else 22, tzinfo=UTC)
    utc = readings(hours(start, 60))
    local = utc.with_columns(pl.col("time").dt.convert_time_zone("Europe/Berlin"))
    naive = local.with_columns(pl.col("time").dt.replace_time_zone(None))
    for prepared in (
        prepare(utc, split="day", timezone="Europe/Berlin"),
        prepare(local, split="day"),
        prepare(naive, split="day"),
    ):
        assert prepared.ids[0] == f"a/{day}"
        assert prepared.series.longest == 24
        assert prepared.series[0][0, 1:4].tolist() == around_two
        assert list(prepared.reasons) == [2]  # the last half day


def test_weeks_start_on_monday_and_closed_days_are_no_gaps():
    days = [day for day in hours(datetime(2026, 3, 2), 42, 1440) if day.weekday() < 5]
    prepared = prepare(readings(days), split="week")
    assert prepared.ids[:2].tolist() == ["a/2026-03-02", "a/2026-03-09"]
    assert_array_equal(prepared.series.arrays(), np.arange(30).reshape(6, 5))


@pytest.mark.parametrize(("combine", "first"), [("mean", 1.5), ("sum", 6), ("min", 0), ("max", 3)])
def test_resampling(combine, first):
    prepared = prepare(readings(hours(datetime(2026, 1, 1), 96, 15)), resample="1h", combine=combine)
    assert (prepared.series.longest, prepared.series.values[0]) == (24, first)


def test_a_logger_that_is_a_little_off_time(rng):
    times = [at + timedelta(seconds=int(rng.integers(-20, 20))) for at in hours(datetime(2026, 1, 1), 48)]
    assert_array_equal(prepare(readings(times), split="day").series.values, np.arange(48))


def test_months_and_shared_uneven_times_have_no_gaps():
    months = [date(2020 + at // 12, at % 12 + 1, 1) for at in range(60)]
    for times in (months, [0, 1, 2, 5, 10, 20, 50]):
        assert_array_equal(prepare(readings(times, ids="ab")).series.arrays(), [np.arange(len(times))] * 2)


def test_an_absent_row_is_a_gap():
    table = readings(list(range(20)), ids="ab").filter(~((pl.col("id") == "a") & (pl.col("time") == 7)))
    assert_array_equal(prepare(table).series.arrays(), [np.arange(20)] * 2)
    with pytest.raises(ValueError, match="gaps or repeats in time"):
        wc.KMeans(2).fit(wc.read(table))


def test_series_with_long_gaps_are_set_aside_with_the_reason():
    series = np.tile(np.arange(16.0), (6, 1))
    series[0, 3:5], series[1, 3:6], series[2], series[3, :5], series[4, 1:] = [np.nan] * 5
    prepared = prepare(series)
    assert prepared.reasons == {
        1: "3 of its 16 points are missing, 3 in a row; gaps of up to 2 are filled",
        2: "it has no values",
        4: "it has only 1 point(s)",
    }
    assert [one.tolist() for one in prepared.series.arrays()] == [list(range(16)), list(range(5, 16)), list(range(16))]
    assert 1 not in prepare(series, max_gap=3).reasons


def test_gaps_are_filled_as_numpy_would(rng):
    series = [rng.normal(size=(3, length)) for length in rng.integers(8, 20, 30)]
    for one in series:
        one[:, 1:][rng.random(one[:, 1:].shape) < 0.3] = np.nan
    for given, filled in zip(series, wc.FillGaps().fit_transform(series), strict=True):
        points = np.arange(given.shape[1])
        assert_allclose(filled, [np.interp(points, points[~np.isnan(row)], row[~np.isnan(row)]) for row in given])
    with pytest.raises(ValueError, match="series 0 cannot be filled"):
        wc.FillGaps(max_gap=1).transform([[1, np.nan, np.nan, 4]])


def test_constants_become_exact_zeros():
    assert not wc.ZNormalise().transform(np.full((4, 7), [[0], [0.1], [0.7], [1e9 + 0.1]])).any()


def test_stretching_and_coarsening():
    series = as_collection([[[0, 2, 4, 6, 8], [1, 1, 3, 3, 5]], [[0, 4], [4, 0]]])
    assert [one.tolist() for one in coarsened(series, 2)] == [[[1, 5, 8], [1, 3, 5]], [[2], [2]]]
    assert stretched(series, 3).tolist() == [[[0, 4, 8], [1, 3, 5]], [[0, 2, 4], [4, 2, 0]]]


def test_the_steps_form_a_pipeline():
    values = np.concatenate([np.sin(np.arange(96) / 15 * (1 + day % 2)) for day in range(8)])
    table = readings(hours(datetime(2026, 1, 1), 96 * 8, 15), values)[:-6]
    steps = wc.Resample("1h"), wc.Split("day"), wc.FillGaps(), wc.ZNormalise(), wc.KMedoids(2, random_state=0)
    assert make_pipeline(*steps).fit(table).predict(table).tolist() in ([0, 1] * 4, [1, 0] * 4)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ({"split": "fortnight"}, "split must be day, week"),
        ({"split": "1M"}, "split must be day, week"),
        ({"split": "90min"}, "1h apart cannot be split by 90min"),
        ({"resample": "5min"}, "1h apart, too far for a point at every 5min"),
        ({"resample": 2}, "resample must be a duration"),
        ({"timezone": "Berlin"}, "unknown timezone 'Berlin'"),
        ({"combine": "last"}, "choose from mean, sum"),
    ],
)
def test_a_step_that_cannot_be_taken(steps, message):
    with pytest.raises(wc.InputError, match=message):
        prepare(readings(hours(datetime(2026, 1, 1), 48)), **steps)


def test_a_mistyped_year_costs_no_memory():
    table = readings([datetime(1026, 1, 1), *hours(datetime(2026, 1, 1), 100, 1)])
    with pytest.raises(wc.InputError, match="is a date mistyped"):
        prepare(table, resample="1min")
    with pytest.raises(wc.InputError, match="no series is usable"):
        prepare(table)


def test_a_sum_does_not_dip_where_readings_are_missing():
    table = readings(hours(datetime(2026, 1, 1), 96, 15), np.ones(96)).filter(~pl.int_range(96).is_between(8, 10))
    assert prepare(table, resample="1h", combine="sum").series.values.tolist() == [4] * 24


def test_a_split_by_count_follows_months_and_business_days():
    months = prepare(readings([date(2001 + at // 12, at % 12 + 1, 1) for at in range(36)]), split=12)
    assert months.ids.tolist() == ["a/2001-01-01", "a/2002-01-01", "a/2003-01-01"]
    days = readings([day for day in hours(datetime(2026, 3, 2), 56, 1440) if day.weekday() < 5])
    for prepared in (prepare(days), prepare(days, split=10)):
        assert_array_equal(prepared.series.values, np.arange(40))


def test_a_row_that_ends_early_under_clock_times_has_a_gap():
    rows = pl.DataFrame({"id": ["a", "b"]} | {f"{hour}:00": [1.5, 2.5 if hour < 12 else None] for hour in range(24)})
    assert list(prepare(rows).reasons) == [1]
