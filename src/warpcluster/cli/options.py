"""Options that several commands share. Nothing heavy is imported here, so that --help is quick."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer


def _option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


MEASURES = (
    "euclidean, squared, dtw, dtw_symmetric2, ddtw, wdtw, wddtw, adtw, lcss, edr, erp, msm, twe, soft_dtw, "
    "soft_dtw_divergence, sbd, ksc"
)
METHODS = (
    "graph, kmeans, dba, soft_dba, kshape, ksc, kasba, minibatch, kmedoids, alternate, pam, fasterpam, clara, clarans, "
    "relational, mds, alscal, agglomerative"
)
STUDIES = (
    "review, review-raw, review-stiffness, review-starts, review-windows, review-dba, review-tuning, "
    "review-warping, lloyd-starts, lloyd-iterations, lloyd-variants, alscal, alscal-simulated"
)

File = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="CSV, TSV, xlsx, Parquet, npy, UCR, .ts, .arff or .tsf; text may be gzipped."),
]
Metric = Annotated[str | None, _option("--metric", metavar="NAME", help=f"One of {MEASURES}.")]
Params = Annotated[
    list[str] | None,
    _option(
        "--param",
        "-p",
        metavar="NAME=VALUE",
        help="A parameter of the measure, such as window=0.1 or c=0.5. May be repeated.",
    ),
]
Layout = Annotated[
    str | None, _option("--layout", metavar="NAME", help="long, rows, columns or ucr. By default it is recognised.")
]
Id = Annotated[
    list[str] | None,
    _option(
        "--id", metavar="COLUMN", help="What names a series: a column's name, or its number from 1. May be repeated."
    ),
]
Time = Annotated[
    list[str] | None, _option("--time", metavar="COLUMN", help="The times. Give two for a date and a time of day.")
]
Value = Annotated[list[str] | None, _option("--value", metavar="COLUMN", help="The values. May be repeated.")]
Label = Annotated[
    str | None, _option("--label", metavar="COLUMN", help="Known classes. They are only compared with the clusters.")
]
Dayfirst = Annotated[
    bool | None, _option("--dayfirst/--monthfirst", help="How to read 03/04/2026, if no other date tells.")
]
Decimal = Annotated[
    str | None, _option("--decimal", metavar="MARK", help="How to read 1,234, if no other number tells.")
]
Sheet = Annotated[str | None, _option("--sheet", metavar="NAME", help="Of a workbook. By default the largest.")]
Encoding = Annotated[
    str | None, _option("--encoding", metavar="NAME", help="For text that is not UTF-8, UTF-16 or Windows-1252.")
]
Split = Annotated[
    str | None,
    _option("--split", metavar="BY", help="Cut each series: day, week, a duration such as 6h, or a number of points."),
]
Resample = Annotated[
    str | None, _option("--resample", metavar="STEP", help="One point for every step, such as 15min or 1h.")
]
Combine = Annotated[
    str,
    _option("--combine", metavar="HOW", help="mean (the default), sum, min or max of readings that fall on one point."),
]
Timezone = Annotated[
    str | None,
    _option(
        "--timezone", "--tz", metavar="ZONE", help="Whose days to use, such as Europe/Berlin, for times with an offset."
    ),
]
MaxGap = Annotated[
    int | None,
    _option("--max-gap", metavar="N", help="The longest gap to fill, in points. By default an eighth of a series."),
]
Normalise = Annotated[
    bool,
    _option(
        "--normalise/--no-normalise",
        "--normalize/--no-normalize",
        help="Z-normalise each series (the default), so that shape counts and size does not.",
    ),
]
Jobs = Annotated[int | None, _option("--jobs", "-j", metavar="N", help="Threads. By default every core.")]
Device = Annotated[str, _option("--device", metavar="NAME", help="cpu (the default) or cuda.")]
Scheduler = Annotated[
    str | None, _option("--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers share the work.")
]
Json = Annotated[bool, _option("--json", help="Print the outcome as JSON.")]

READING = ("layout", "id", "time", "value", "label", "dayfirst", "decimal", "sheet", "encoding")
PREPARING = ("split", "resample", "combine", "timezone", "max_gap", "normalise")


def picked(given: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: given[name] for name in names}


def assignments(option: str, texts: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is a number, true, false or none if it looks like one."""
    settings = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals):
            raise typer.BadParameter(f"{text!r} is not NAME=VALUE", param_hint=option)
        settings[name] = literal(value)
    return settings


def literal(text: str) -> Any:
    for parse in (int, float, lambda word: json.loads(word.lower().replace("none", "null"))):
        try:
            return parse(text)
        except ValueError:
            continue
    return text


@contextmanager
def connected(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    from warpcluster.data.checks import InputError

    try:
        from dask.distributed import Client
    except ImportError:
        raise InputError("--scheduler needs the dask extra: pip install '.[dask]' in warpcluster's folder") from None
    with Client(scheduler, timeout=10, set_as_default=False) as client:
        yield client
