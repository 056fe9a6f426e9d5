"""The compare command."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import warpcluster as wc
from warpcluster.cli import options as o
from warpcluster.cli.terminal import say, say_json, showing_progress


def compare(
    datasets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="DATASETS", help="Folders of sets, sets' folders, labelled files, or names to find or download."
        ),
    ] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option("--methods", "-m", metavar="NAMES", help="Names such as kshape,kmedoids-dtw, or a TOML file."),
    ] = None,
    out: Annotated[
        Path, typer.Option("--out", "--output", "-o", metavar="DIR", help="Where to write, and to resume from.")
    ] = Path("comparison"),
    study: Annotated[str | None, typer.Option(metavar="NAME", help=f"A paper's experiment: {o.STUDIES}.")] = None,
    protocol: Annotated[
        str | None, typer.Option(metavar="NAME", help="merged (the default), split into TRAIN and TEST, or both.")
    ] = None,
    normalise: Annotated[
        bool | None,
        typer.Option(
            "--normalise/--no-normalise", "--normalize/--no-normalize", help="Z-normalised (the default) or raw."
        ),
    ] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="How many seeds; 1 by default.")] = None,
    score: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="To rank by: ari (the default), accuracy, ri, mi, nmi, ami, sim or davies_bouldin."
        ),
    ] = None,
    archive: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to look for names, in place of downloading.")
    ] = None,
    domains: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV of each set's Name and Type.")] = None,
    join: Annotated[
        list[Path] | None,
        typer.Option(
            "--join",
            "--published",
            metavar="PATH",
            help="Further results: published scores, a results.csv, or tsml-eval's folder.",
        ),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Which of their methods to join, such as 'racer:*'.")
    ] = None,
    tsml: Annotated[bool, typer.Option("--tsml", help="Also write each run in tsml-eval's layout.")] = False,
    time_limit: Annotated[float | None, typer.Option(metavar="SECONDS", help="For each run.")] = None,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
) -> None:
    """Score methods across labelled data sets.

    Writes results.csv and report.html. Run it again to resume.
    """
    settings = o.picked(locals(), ("study", "protocol", "normalise", "seeds", "archive", "domains", "time_limit"))
    from warpcluster.data.checks import check_choice
    from warpcluster.data.files import check_outputs
    from warpcluster.evaluation.results import LOWER_IS_BETTER, SCORES
    from warpcluster.workflow.comparison import OUTPUTS

    inputs = [*(datasets or ()), *(path / "results.csv" if path.is_dir() else path for path in join or ()), domains]
    check_outputs([out / name for name in OUTPUTS], inputs)
    score = score and check_choice("score", score, (*SCORES, *LOWER_IS_BETTER))
    joining = [wc.read_results(path, only) for path in join or ()]
    sets, names = _sets_and_methods(datasets or [], methods or [])
    with o.connected(scheduler) as client, showing_progress():
        found = wc.compare(sets, names, out, **settings, n_jobs=jobs, client=client)
        for other in joining:
            found = found.joined(other)
        found = replace(found, score=score or found.score)
        found.save(out, inputs)
        if tsml:
            found.write_tsml(out / "tsml")
    _show(found, out, as_json)


def _sets_and_methods(datasets: list[str], methods: list[str]) -> tuple[list[str], list[str]]:
    """In "--methods a b", b arrives among the data sets."""
    from warpcluster.evaluation.methods import split_name

    def is_method(name: str) -> bool:
        return name.endswith(".toml") or (split_name(name.split(",")[0]) is not None and not Path(name).exists())

    strays = [name for name in datasets if methods and is_method(name)]
    names = [name.strip() for some in methods + strays for name in some.split(",")]
    return [name for name in datasets if name not in strays], names


def _show(found: Any, out: Path, as_json: bool) -> None:
    from warpcluster.workflow.comparison import OUTPUTS

    failed = found.table.drop_nulls("error").select("dataset", "method", "seed", "error").unique(maintain_order=True)
    say(["Missing: {method} on {dataset}, seed {seed}: {error}".format(**row) for row in failed.to_dicts()], sys.stderr)
    ranked = found.standings()
    if as_json:
        facts = {"score": ranked.score, "means": ranked.means, "mean_ranks": ranked.mean_ranks}
        return say_json(facts | {"missing": failed.to_dicts()})
    say([f"  rank {ranked.score:>7}  on {len(ranked.datasets)} data sets ({found.settings()[0][0]})"])
    say([f"{ranked.mean_ranks[name]:6.2f} {mean:7.3f}  {name}" for name, mean in ranked.means.items()])
    say([f"Wrote {' and '.join(OUTPUTS)} to {out}."])
