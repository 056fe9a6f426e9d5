"""The command: arguments and printing only."""

import io
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import warpcluster as wc
from warpcluster.cli import options as o
from warpcluster.cli.compare import compare
from warpcluster.cli.terminal import say, say_json, showing_progress

app = typer.Typer(
    help="Cluster time series by shape.\n\n"
    "\b\nTo try it:\n  warpcluster example demo\n  warpcluster fit demo/meters.csv --split day",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"warpcluster {wc.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def fit(
    context: typer.Context,
    file: o.File,
    out: Annotated[Path, typer.Option("--out", "--output", "-o", metavar="DIR", help="Where to write.")] = Path("out"),
    k: Annotated[str, typer.Option("-k", "--clusters", metavar="N", help="The number of clusters.")] = "auto",
    method: Annotated[str, typer.Option(metavar="NAME", help=f"One of {o.METHODS}.")] = "graph",
    metric: o.Metric = None,
    param: o.Params = None,
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A setting of the method, such as n_init=3 or average=mean."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="One seed gives one result.")] = 0,
    split: o.Split = None,
    resample: o.Resample = None,
    combine: o.Combine = "mean",
    timezone: o.Timezone = None,
    max_gap: o.MaxGap = None,
    normalise: o.Normalise = True,
    coarsen: Annotated[
        str, typer.Option(metavar="N", help="Average N points into one; auto does so only for very large jobs.")
    ] = "auto",
    layout: o.Layout = None,
    id: o.Id = None,
    time: o.Time = None,
    value: o.Value = None,
    label: o.Label = None,
    dayfirst: o.Dayfirst = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    jobs: o.Jobs = None,
    device: o.Device = "cpu",
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
) -> None:
    """Cluster the series in a file.

    Writes labels.csv, centres.csv, model.wcm and report.html.
    """
    given = o.picked(locals(), o.READING + o.PREPARING)
    from warpcluster.data.files import check_outputs
    from warpcluster.workflow.result import OUTPUTS

    check_outputs([out / name for name in OUTPUTS], [file])
    given |= {
        "method_params": o.assignments("--set", setting),
        "metric_params": o.assignments("--param", param) or None,
    }
    given |= {"metric": metric.split(",") if metric and "," in metric else metric, "coarsen": o.literal(coarsen)}
    with o.connected(scheduler) as client, showing_progress():
        result = wc.cluster(
            file, o.literal(k), method=method, random_state=seed, n_jobs=jobs, device=device, client=client, **given
        )
        result.command = shlex.join(["warpcluster", *context.obj])
        result.save(out, as_folder=True)
    agreement, stored = result.agreement(), result.model.stored_series
    if as_json:
        facts = {"k": result.k, "sizes": result.model.sizes, "ari": agreement, "series_in_model": stored}
        return say_json(_facts(result) | facts | {"files": [out / name for name in OUTPUTS]})
    lines = [*result.notes, *([f"Chose k = {result.k}: {result.choice.reason}."] if result.choice else [])]
    lines.append(f"Found {result.k} clusters, of {', '.join(f'{size:,}' for size in result.model.sizes)} series.")
    lines += [] if agreement is None else [f"Agreement with the file's own labels (ARI): {agreement:.3f}."]
    lines.append(
        f"Wrote {', '.join(OUTPUTS)} to {out}. The model holds {stored:,} raw series, as prepared, and no ids."
    )
    say(lines)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The model.wcm that fit wrote.")],
    file: o.File,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "--output",
            "-o",
            metavar="PATH",
            help="A .csv file, or a folder for labels.csv. By default the labels are printed.",
        ),
    ] = None,
    timezone: o.Timezone = None,
    layout: o.Layout = None,
    id: o.Id = None,
    time: o.Time = None,
    value: o.Value = None,
    label: o.Label = None,
    dayfirst: o.Dayfirst = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    jobs: o.Jobs = None,
    device: o.Device = "cpu",
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
) -> None:
    """Assign a new file's series to a model's clusters.

    The file is prepared as the fitted one was.
    """
    reading = o.picked(locals(), o.READING)
    from warpcluster.data.writing import as_csv

    if out is not None and _is_folder(out):  # beside a model, labels.csv is that fit's own
        out /= "predictions.csv" if (out / "model.wcm").exists() else "labels.csv"
    with o.connected(scheduler) as client, showing_progress():
        loaded = wc.load(model)
        loaded.estimator.set_params(n_jobs=jobs, device=device, client=client)
        found = loaded.assign(file, timezone, **reading)
    frame = found.to_frame()
    facts = _facts(found) | {"labels": frame.to_dicts()} if as_json else None
    _deliver(as_csv(frame), out, [file, model], found.notes, facts)


@app.command()
def distances(
    file: o.File,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "--output",
            "-o",
            metavar="PATH",
            help="A .csv file, a folder, or a .npy file, which may exceed memory. By default it is printed.",
        ),
    ] = None,
    metric: o.Metric = "dtw",
    param: o.Params = None,
    split: o.Split = None,
    resample: o.Resample = None,
    combine: o.Combine = "mean",
    timezone: o.Timezone = None,
    max_gap: o.MaxGap = None,
    normalise: o.Normalise = True,
    layout: o.Layout = None,
    id: o.Id = None,
    time: o.Time = None,
    value: o.Value = None,
    label: o.Label = None,
    dayfirst: o.Dayfirst = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    jobs: o.Jobs = None,
    device: o.Device = "cpu",
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
) -> None:
    """Measure every pair of series in a file.

    The measure is dtw unless --metric is given.
    """
    reading, preparing = o.picked(locals(), o.READING), o.picked(locals(), o.PREPARING)
    from warpcluster.data.files import check_outputs
    from warpcluster.data.preparation import Preparation
    from warpcluster.data.writing import check_matrix_size, matrix_as_csv
    from warpcluster.measures.lookup import get_measure

    is_binary = out is not None and out.suffix.lower() == ".npy"
    out = out / "distances.csv" if out and not is_binary and _is_folder(out) else out
    check_outputs([out] if out else [], [file])
    measure = get_measure(metric or "dtw", o.assignments("--param", param))
    with o.connected(scheduler) as client, showing_progress():
        prepared, _ = Preparation(**preparing).apply(wc.read(file, **reading))
        if not is_binary:
            check_matrix_size(len(prepared.series))
        matrix = wc.pairwise(
            prepared.series, metric=measure, n_jobs=jobs, device=device, client=client, out=out if is_binary else None
        )
    ids = prepared.ids[prepared.kept].tolist()
    notes = prepared.notes + [
        f"Set aside {prepared.ids[at]}: {reason}." for at, reason in sorted(prepared.reasons.items())
    ]
    facts = {"notes": notes, "ids": ids} if as_json else None
    if is_binary:
        return say_json(facts) if facts else say([*notes, f"Wrote {out}; --json lists the ids of its rows."])
    if facts and out is None:
        facts["distances"] = [[cell if cell < float("inf") else None for cell in row] for row in matrix.tolist()]
    _deliver(matrix_as_csv(matrix, ids), out, [file], notes, facts)


app.command()(compare)


@app.command()
def example(folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path("demo")) -> None:
    """Write two made-up meter exports to try."""
    from warpcluster.data.files import write_all
    from warpcluster.data.generators import meter_export

    files = {folder / "meters.csv": meter_export(10).encode(), folder / "november.csv": meter_export(11).encode()}
    for path, content in files.items():
        if path.is_file() and path.read_bytes() != content:
            raise wc.InputError(f"{path} exists and holds other data; choose another folder")
    write_all(files)
    say([f"Wrote {' and '.join(map(str, files))}."])


def _is_folder(out: Path) -> bool:
    if out.suffix.lower() in (".parquet", ".xlsx", ".json", ".tsv", ".txt", ".npy"):
        raise wc.InputError(f"{out}: this is written as CSV; name a .csv file or a folder")
    return out.suffix.lower() != ".csv"


def _facts(found: Any) -> dict[str, Any]:
    return {"series": len(found.ids), "set_aside": found.set_aside, "notes": found.notes}


def _deliver(
    table: bytes, out: Path | None, inputs: list[Path], notes: list[str], facts: dict[str, Any] | None
) -> None:
    from warpcluster.data.files import write_all

    if out is not None:
        write_all({out: table}, inputs)
    if facts is not None:
        say_json(facts)
    elif out is None:
        say(notes, sys.stderr)
        sys.stdout.write(table.decode())
    else:
        say([*notes, f"Wrote {out}."])


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(arguments, prog_name="warpcluster", obj=arguments)
    except (OSError, MemoryError, ValueError) as error:
        if isinstance(error, ValueError) and not isinstance(error, wc.InputError):
            raise
        say([f"error: {error or 'there is not enough memory'}"], sys.stderr)
        sys.exit(1)
