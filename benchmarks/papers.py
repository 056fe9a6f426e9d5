"""Run the papers' studies, and write docs/papers.md from the results. It resumes where it was stopped."""

import argparse
from pathlib import Path

import polars as pl

import warpcluster as wc
from warpcluster.evaluation.studies import STUDIES, simulated_processes

# Their tables take the most cells, and soft-DBA gets one start on them.
LONGEST = ["Rock", "Worms", "WormsTwoClass", "InsectEPGRegularTrain", "OSULeaf", "WordSynonyms"]
SUBSET_CELLS = 1.2e8  # n × classes × length², of the sets on which the costly studies run
ON_ALL_SETS = ["lloyd-starts", "lloyd-iterations", "review-stiffness"]
SIMULATED_REPEATS = 3
ALSCAL_SETS = [
    *("GesturePebbleZ1_TEST", "GesturePebbleZ2_TRAIN", "CBF", "Mallat_TRAIN", "SmoothSubspace", "SyntheticControl"),
    *("TwoPatterns_TRAIN", "BasicMotions", "DiatomSizeReduction", "DistalPhalanxOutlineAgeGroup", "FaceFour"),
    *("InsectEPGRegularTrain", "OliveOil", "Plane", "Trace", "ProximalPhalanxOutlineAgeGroup"),
]


def run_studies(data, out, n_jobs, wanted):
    """Each study's comparison, by name."""
    core = [wc.load_dataset(name, data / "ucr") for name in (data / "core.txt").read_text().split()]
    subset = [one for one in core if len(one.series) * len(set(one.classes)) * one.series.longest**2 < SUBSET_CELLS]
    variants = STUDIES["lloyd-variants"].methods
    one_start = variants | {"soft-dba": variants["soft-dba"] | {"n_init": 1}}

    def run(sets, methods=None, **settings):
        return wc.compare(sets, methods, out, domains=data / "published/ucr_summary.csv", n_jobs=n_jobs, **settings)

    def seven():
        most = run([one for one in core if one.name not in LONGEST], study="lloyd-variants")
        rest = run([one for one in core if one.name in LONGEST], one_start, protocol="both")
        return wc.Comparison(pl.concat([most.table, rest.table]))

    def alscal_sets():
        return [next(data.glob(f"u*/*/{name}.*" if "_" in name else f"u*/{name}")) for name in ALSCAL_SETS]

    plans = {
        "default": lambda: run(
            core, {"graph": "graph", "graph-auto-k": {"method": "graph", "n_clusters": "auto"}}, protocol="both"
        ),
        "alscal": lambda: run(alscal_sets(), study="alscal"),
        "alscal-simulated": lambda: run(simulated_processes(SIMULATED_REPEATS), study="alscal-simulated"),
        "review": lambda: run(core, study="review"),
        "lloyd-variants": seven,
        **{name: lambda name=name: run(core, study=name) for name in ON_ALL_SETS},
        **{
            name: lambda name=name: run(subset, study=name)
            for name in STUDIES
            if name.startswith("review-") and name not in ON_ALL_SETS
        },
    }
    found = {}
    for name in wanted or plans:
        found[name] = plans[name]()
        print(f"{name}: {found[name].table['error'].count()} failures", flush=True)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help="run only these, and write no page")
    parser.add_argument("--data", type=Path, default="../shared/data", help="has ucr/, uea/, published/ and core.txt")
    parser.add_argument("--out", type=Path, default="out/papers")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    comparisons = run_studies(arguments.data, arguments.out, arguments.jobs, arguments.studies)
    if not arguments.studies:
        from papers_page import write_page

        write_page(comparisons, arguments.data, Path(__file__).parents[1] / "docs")
