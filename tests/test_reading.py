"""Files as people save them give the series of a clean one, or a message that names the cause."""

import calendar
import gzip
import pickle
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpcluster as wc

IDS = ["007", "m2", "m10", "zähler"]
TIMES = [datetime(2026, 3, 11) + timedelta(hours=6 * step) for step in range(12)]
VALUES = (np.random.default_rng(0).normal(size=(4, 12)) * 900).round(2)


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return wc.read(tmp_path / name, **options)

    return read


def long(separator=",", time="%Y-%m-%d %H:%M:%S", number=str, header=("meter", "timestamp", "kWh")):
    rows = [
        (one, at.strftime(time), number(value))
        for one, row in zip(IDS, VALUES, strict=True)
        for at, value in zip(TIMES, row, strict=True)
    ]
    return "".join(separator.join(row) + "\n" for row in ([header] if header else []) + rows)


def shuffled(text):
    header, *rows = text.splitlines(keepends=True)
    return header + "".join(np.random.default_rng(0).permutation(rows))


def frame():
    return pl.DataFrame({"meter": np.repeat(IDS, 12), "timestamp": TIMES * 4, "kWh": VALUES.ravel()})


def assert_clean(series):
    assert series.ids.tolist() == IDS
    assert_allclose(series.arrays(), VALUES)


SAVED = {
    "plain": long(),
    "tabs": long("\t"),
    "pipes and spaces": long(" | "),
    "german": long(";", "%d.%m.%Y %H:%M", lambda value: f"{value:,.2f}".translate({44: 46, 46: 44})),
    "quoted decimal commas": long(number=lambda value: f'"{value}"'.replace(".", ",")),
    "thousands and units": long(";", number=lambda value: f"{value:,.2f} kWh"),
    "brackets": long(number=lambda value: f"({-value})" if value < 0 else str(value)),
    "day first": long(time="%d/%m/%Y %H:%M"),
    "american": long(time="%m/%d/%y %I:%M %p"),
    "month names": long(time="%d-%b-%Y %H:%M"),
    "iso with offset": long(time="%Y-%m-%dT%H:%M:%S.000+01:00"),
    "compact": long(time="%Y%m%d%H%M"),
    "date and time apart": long(time="%Y-%m-%d,%H:%M", header=("meter", "date", "time", "kWh")),
    "date and hour apart": long(time="%Y-%m-%d,%H", header=("meter", "date", "hour", "kWh")),
    "calendar columns": long(time="%Y,%m,%d,%H", header=("meter", "year", "month", "day", "hour", "kWh")),
    "row numbers and flags": "".join(
        f"{at or 'id'},{line},{at % 2 if at else 'quality'}\n" for at, line in enumerate(long().splitlines())
    ),
    "no header": long(header=None),
    "unknown names": long(header=("A", "B", "C")),
    "titles": "Export for March,,\nCreated:,2026-04-01\n\n" + long(),
    "sep line": "sep=;\n" + long(";"),
    "units row": long().replace("kWh\n", "kWh\n,,(kWh)\n"),
    "empty rows": long().replace("\nm2", "\n\n,,\nm2") + "\n\n",
    "joined files": long().replace("\nm10", "\nmeter,timestamp,kWh\nm10", 1),
    "total": long() + "Total,,123.4\n",
    "trailing separator": long().replace("\n", ",\n"),
    "unsorted": shuffled(long()),
    "one id in capitals": long().replace("m2", "M2", 1),
    "windows": long().replace("\n", "\r\n").encode("cp1252"),
    "bom": long().encode("utf-8-sig"),
    "utf-16": long("\t").encode("utf-16"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_long_table_however_it_was_saved(read, name):
    series = read(SAVED[name])
    assert_clean(series)
    assert_array_equal(series.times.stamps[:12].astype("datetime64[us]"), np.array(TIMES, "datetime64[us]"))
    assert "long table" in series.notes[0]


def test_other_formats_and_frames(read, tmp_path):
    frame().write_parquet(tmp_path / "a[1].parquet")
    frame().write_excel(tmp_path / "a.xlsx", position="B3")
    by_pandas = pd.DataFrame(frame().to_dict(as_series=False))
    zoned = by_pandas.assign(timestamp=by_pandas.timestamp.dt.tz_localize("Europe/Berlin"))
    sources = [tmp_path / "a[1].parquet", tmp_path / "a.xlsx", frame(), frame().lazy(), by_pandas, zoned]
    sources += [
        by_pandas.set_index(["meter", "timestamp"]),
        pd.DataFrame(VALUES, index=IDS),
        pd.DataFrame(VALUES.T, TIMES, IDS),
    ]
    sources += [pl.DataFrame({"id": IDS, "values": VALUES.tolist()})]
    for source in sources:
        assert_clean(wc.read(source))
    assert_clean(read(gzip.compress(long().encode()), "data.CSV.gz"))
    assert_clean(pickle.loads(pickle.dumps(wc.read(frame()))))
    np.save(tmp_path / "a.npy", VALUES)
    assert_array_equal(wc.read(tmp_path / "a.npy").arrays(), VALUES)


def table(header, *leading, values=VALUES, separator=","):
    rows = [[*map(str, cells), *map(str, row)] for *cells, row in zip(*leading, values, strict=True)]
    return "".join(separator.join(map(str, row)) + "\n" for row in ([header] if header else []) + rows)


POINTS = [f"t{at}" for at in range(12)]
ROWS = {
    "named": (table(["id", *POINTS], IDS), IDS, None),
    "label": (table(["name", "Class", *POINTS], IDS, "abab"), IDS, list("abab")),
    "numeric id and label": (
        table(["kunde", "y", *POINTS], [11, 12, 13, 14], "0101"),
        ["11", "12", "13", "14"],
        list("0101"),
    ),
    "years": (table(["country", *range(2000, 2012)], IDS), IDS, None),
    "from pandas": (table(["", *range(12)], range(4)), list("0123"), None),
    "numbered": (table(range(12)), None, None),
    "clock": (table(["meter", *(f"{hour}:00" for hour in range(12))], IDS), IDS, None),
    "days": (
        table(["meter", "date", *POINTS], "aabb", ["2026-03-01", "2026-03-02"] * 2),
        [f"{m}/2026-03-0{d}" for m in "ab" for d in "12"],
        None,
    ),
    "ids only": (table(None, IDS), IDS, None),
    "class last": (table(None, values=np.c_[VALUES, [0, 1, 0, 1]]), None, list("0101")),
    "months": (
        table(["id", *calendar.month_abbr[1:]], [f"market{at}" for at in "1234"]),
        [f"market{at}" for at in "1234"],
        None,
    ),
    "bare": (table(None), None, None),
    "ucr": (table(None, "1212", separator="\t"), None, list("1212")),
    "old ucr": (table(None, ["  1.0000000e+00"] * 4, separator="   "), None, list("1111")),
    "sorted by name": (table(["id", *sorted(POINTS)], IDS, values=VALUES[:, np.argsort(POINTS)]), IDS, None),
}


@pytest.mark.parametrize("name", ROWS)
def test_a_series_in_each_row(read, name):
    text, ids, labels = ROWS[name]
    series = read(text)
    assert_allclose(series.arrays(), VALUES)
    assert [None if known is None else known.tolist() for known in (series.ids, series.labels)] == [ids, labels]


@pytest.mark.parametrize(
    "text",
    [
        table(["date", *IDS], TIMES, values=VALUES.T),
        table(IDS, values=VALUES.T),
        table(["x", *IDS], np.arange(12) / 10, values=VALUES.T),
        table(["date", "remark", *IDS], TIMES, ["ok"] * 12, values=VALUES.T),
    ],
)
def test_a_series_in_each_column(read, text):
    assert_clean(read(text))


@pytest.mark.parametrize("header", [None, ("a", "b", "c"), ("id", "time", "value")])
def test_an_all_numeric_long_table_is_never_rows(read, header):
    cells = np.column_stack([np.repeat([1, 2, 3, 4], 12), np.tile(np.arange(12), 4), VALUES.ravel()])
    assert_allclose(read(table(header, values=cells)).arrays(), VALUES)
    assert len(wc.cluster(cells, 2).labels) == 4
    for data in (cells, pd.DataFrame(cells, columns=header)):
        with pytest.raises(ValueError, match=r"wc\.cluster"):
            wc.KMeans(2).fit(data)


def test_channels_keys_and_attributes(read):
    rows = [
        (store, item, day, day * 2.5, -day, 10115 + store, "ab"[store])
        for store in (0, 1)
        for item in (1, 2)
        for day in range(5)
    ]
    text = table(["store", "item", "day", "sales", "stock", "postcode", "label"], values=rows)
    series = read(text)
    assert (series.ids.tolist(), series.labels.tolist()) == (["0/1", "0/2", "1/1", "1/2"], list("aabb"))
    assert series.channel_names == ("sales", "stock")
    assert series[3].tolist() == [[0, 2.5, 5, 7.5, 10], [0, -1, -2, -3, -4]]
    assert read(text, id="STORE,item", time=3, value="stock").arrays()[0].tolist() == [0, -1, -2, -3, -4]


def test_unequal_rows_and_missing_spellings(read):
    series = read("1 0.5 NA 2 3\n2 1.5 #N/A 7\n1 2.5 4 NaN NaN\n", "Set_TRAIN")
    assert_array_equal(np.concatenate(series.arrays()), [0.5, np.nan, 2, 3, 1.5, np.nan, 7, 2.5, 4])


TAGGED = {
    "a.ts": "#c\n@problemName x\n@classLabel true a b\n@data\n1,2,?:4,5,6:a\n7,8:9,10:b\n",
    "a.arff": "%c\n@relation x\n@attribute s relational\n@attribute t1 numeric\n@end s\n"
    "@attribute c {a,b}\n@data\n'1,2,?\\n4,5,6',a\n'7,8\\n9,10',b\n",
}


@pytest.mark.parametrize("name", TAGGED)
def test_research_formats(read, name):
    series = read(TAGGED[name], name)
    assert_array_equal(series[0], [[1, 2, np.nan], [4, 5, 6]])
    assert (series[1].tolist(), series.labels.tolist()) == ([[7, 8], [9, 10]], ["a", "b"])


def test_tsf_and_time_stamps(read):
    series = read("@attribute name string\n@attribute start date\n@data\nT1:1979-01-01 00-00-00:1,2,3\n", "a.tsf")
    assert (series.ids.tolist(), series.arrays().tolist()) == (["T1"], [[1, 2, 3]])
    stamped = "@timeStamps true\n@classLabel false\n@data\n(2007-01-01 00:00:00,5),(2007-01-01 00:01:00,6)\n"
    assert read(stamped, "a.ts").arrays().tolist() == [[5, 6]]


AMBIGUOUS_DATES = "id,time,v\na,03/04/2026,1\na,04/04/2026,2\nb,03/04/2026,3\nb,04/04/2026,4\n"
AMBIGUOUS_NUMBERS = "id;t;v\na;1;1,234\na;2;987\nb;1;5\nb;2;6\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (AMBIGUOUS_DATES, r"line 2, time: '03/04/2026' may have the day or the month first.*--dayfirst"),
        (AMBIGUOUS_NUMBERS, r"line 2, v: '1,234' may be a fraction or thousands.*--decimal"),
        (long().replace("-118.89", "12x3"), r"line 3, kWh: '12x3' is not a number"),
        (long().replace("-118.89", "1,5"), "line 3 has more cells than the header's 3"),
        (long().replace("2026-03-12", "2026-02-30", 1), "line 6, timestamp: '2026-02-30 00:00:00' is not a date"),
        (long().replace("2026-03-12 00:00:00", "", 1), "line 6, timestamp: there is a value but no time"),
        (long().replace("\nm2", "\n", 1), "line 14, meter: the id is missing"),
        ("time,v\n" + "2026-01-01,1\n2026-01-02,2\n" * 3, "no column tells the series apart; give --id"),
        ("1.5,2.5,3.5\n4.5,5.5,1.5\n", "give --layout"),
        ("id,t,v\na,1,5 kWh\na,2,900 Wh\nb,1,1\nb,2,1\n", "line 3, v: the unit changes"),
        ("", "it is empty"),
        ("id,time,v\n", "no rows of numbers"),
    ],
)
def test_a_message_names_the_cause(read, text, message):
    with pytest.raises(wc.InputError, match=rf"data\.csv: .*{message}"):
        read(text)


def test_options_settle_doubt(read):
    assert read(AMBIGUOUS_DATES, dayfirst=True).times.spelt()[:2] == ["2026-04-03", "2026-04-04"]
    assert read(AMBIGUOUS_DATES, dayfirst=False).times.spelt()[:2] == ["2026-03-04", "2026-04-04"]
    assert [read(AMBIGUOUS_NUMBERS, decimal=mark).values[0] for mark in ",."] == [1.234, 1234]
    with pytest.raises(wc.InputError, match="no value column 'kW' among meter, timestamp, kWh"):
        read(long(), value="kW")


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.npy", "a.csv.gz", "a.ts"])
def test_a_file_that_is_not_what_its_name_says(read, name):
    with pytest.raises(wc.InputError, match=name):
        read("hello", name)


SPOILT = {
    "a.csv": [SAVED["german"], SAVED["titles"], ROWS["label"][0], ROWS["ucr"][0]],
    **{name: [text] for name, text in TAGGED.items()},
}


@pytest.mark.parametrize("name", SPOILT)
def test_a_spoilt_file_gives_series_or_a_clear_error(read, name, rng):
    outcomes = set()
    for text in SPOILT[name] * 60:
        letters = list(text[: rng.integers(5, 700)])
        for at in rng.integers(len(letters), size=rng.integers(1, 6)):
            letters[at] = rng.choice([*"\"',;:\n\t -.@?9eé\0", "", "inf", "\r"])
        try:
            outcomes.add(len(wc.Resample().transform(read("".join(letters), name))) > 0)
        except wc.InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize(
    ("spelt", "second"),
    [
        ("2026Q1 2026Q2", "2026-04-01"),
        ("Q4-2025 Q1-2026", "2026-01-01"),
        ("2026-W01 2026-W02", "2026-01-05"),
        ("Dec-25 Jan-26", "2026-01-01"),
    ],
)
def test_periods(read, spelt, second):
    text = "id,period,v\n" + "".join(f"{one},{period},1.5\n" for one in "ab" for period in spelt.split()[::-1])
    assert read(text).times.spelt()[1] == second


def test_one_series_to_split(read):
    values = pd.Series(np.arange(48) + 0.5, pd.date_range("2026-03-01", periods=48, freq="h"))
    for source in (values, values.to_numpy(), {"a": values}, read("kWh\n" + "".join(f"{at},5\n" for at in range(48)))):
        assert_array_equal(wc.cluster(source, 2, split=24, normalise=False).prepared.series.values, values)


def test_every_id_column_counts_and_an_audit_time_does_not():
    keys = [(store, "tea") for store in range(10)] + [(0, "cake")]
    rows = [
        (*key, TIMES[at], at + 0.5, TIMES[0] - timedelta(seconds=12 * number + at))
        for number, key in enumerate(keys)
        for at in range(12)
    ]
    series = wc.read(pl.DataFrame(rows, ["store", "item", "time", "sales", "updated_at"], orient="row"))
    assert_array_equal(series.arrays(), [np.arange(12) + 0.5] * 11)


def test_short_years(read):
    monthly = "id,date,v\n" + "".join(f"a,15/{at % 12 + 1:02}/{22 + at // 12},{at}\n" for at in range(36))
    daily = "id,date,v\n" + "".join(f"a,26-03-{at + 1:02},{at}\n" for at in range(9))
    assert [read(text).times.spelt()[1] for text in (monthly, daily)] == ["2022-02-15", "2026-03-02"]


@pytest.mark.parametrize(("zones", "offsets"), [(("EST", "EDT"), [-300, -240]), (("CST", "CDT"), None)])
def test_a_zone_counts_if_its_name_has_one_meaning(read, zones, offsets):
    found = read("id,time,x\na,2026-03-08 01:00 {},1\na,2026-03-08 03:00 {},2\n".format(*zones)).times
    assert found.spelt() == ["2026-03-08T01:00", "2026-03-08T03:00"]
    assert_array_equal(found.utc_offsets, offsets)
