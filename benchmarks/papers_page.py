"""docs/papers.md, from the studies' results. Every figure and verdict on it is worked out here."""

import os
import textwrap

import numpy as np
import polars as pl

import warpcluster as wc

# The ALSCAL paper's Sim: dimensions, then k-means, ALSCAL and mclust in full dimension (Table 1, section 3.3),
# then the same three at 60% (Table 2, whose CBF row is a misprint).
ALSCAL_PAPER = {
    "GesturePebbleZ1_TEST": (0.70, 0.68, 0.28, 0.70, 0.67, 0.28),
    "GesturePebbleZ2_TRAIN": (0.72, 0.69, 0.28, 0.72, 0.78, 0.28),
    "CBF": (0.88, 0.88, 0.50, None, None, None),
    "Mallat_TRAIN": (0.95, 0.95, 0.26, 0.87, 0.95, 0.23),
    "SmoothSubspace": (0.90, 0.94, 0.50, 0.94, 0.94, 0.50),
    "SyntheticControl": (0.98, 0.97, 0.28, 0.83, 0.98, 0.29),
    "TwoPatterns_TRAIN": (0.99, 0.99, 0.40, 1.00, 1.00, 0.40),
    "BasicMotions": (0.78, 0.80, 0.40, 0.78, 0.78, 0.72),
    "DiatomSizeReduction": (0.81, 0.76, 0.39, 0.78, 0.76, 0.39),
    "DistalPhalanxOutlineAgeGroup": (0.70, 0.68, 0.46, 0.69, 0.68, 0.46),
    "FaceFour": (0.73, 0.73, 0.40, 0.73, 0.73, 0.40),
    "InsectEPGRegularTrain": (1.00, 1.00, 0.75, 1.00, 1.00, 0.48),
    "OliveOil": (0.80, 0.74, 0.36, 0.74, 0.74, 0.77),
    "Plane": (1.00, 1.00, 0.25, 1.00, 1.00, 0.25),
    "Trace": (0.76, 0.54, 0.40, 0.54, 0.53, 0.40),
    "ProximalPhalanxOutlineAgeGroup": (0.77, 0.77, 0.49, None, None, None),
}
# Its Table 2's means over the sets but CBF, at 60, 70, 80 and 90%.
ALSCAL_PAPER_MEANS = {
    "kmeans": [
        "0.70 0.72 0.87 0.94 0.83 1 0.78 0.78 0.69 0.73 1 0.74 1 0.54",
        "0.67 0.69 0.85 0.94 0.92 1 0.75 0.77 0.69 0.73 1 0.80 1 0.55",
        "0.66 0.65 0.87 0.91 0.77 1 0.75 0.77 0.69 0.73 1 0.80 1 0.54",
        "0.67 0.70 0.85 0.91 0.91 1 0.75 0.77 0.70 0.73 1 0.80 1 0.54",
    ],
    "alscal": [
        "0.67 0.78 0.95 0.94 0.98 1 0.78 0.76 0.68 0.73 1 0.74 1 0.53",
        "0.68 0.76 0.95 0.94 0.98 1 0.78 0.76 0.68 0.73 1 0.74 1 0.53",
        "0.65 0.76 0.95 0.94 0.97 1 0.78 0.76 0.68 0.73 1 0.74 1 0.53",
        "0.65 0.76 0.95 0.94 0.97 1 0.78 0.76 0.68 0.73 1 0.74 1 0.54",
    ],
}
# Its Table 3's k-means, as the mean over the 5 equal and the 20 unequal pairs of lengths.
SIMULATED_PAPER = {
    "AR1-AR1": (0.89, 0.93),
    "AR1-ARIMA": (0.67, 0.68),
    "AR2-MA2": (0.67, 0.96),
    "ARFIMA-noise": (0.62, 0.98),
    "ARMA-noise": (0.61, 0.98),
}
# The k-means study's Table 7, on 84 sets; and a later paper's scores on these sets, by method name.
VARIANTS = {
    "euclidean": (0.202, "kasba/section-5.1:Euclid"),
    "dtw": (0.186, None),
    "msm": (0.229, "kasba/section-5.1:MSM"),
    "dba": (0.264, "kasba/section-5.1:DBA"),
    "soft-dba": (0.303, "kasba/section-5.1:Soft-DBA"),
    "k-shape": (0.237, "kasba/section-5.1:k-Shape"),
    "k-sc": (0.214, "kasba/section-5.1:k-SC"),
}
MEASURES = ["msm", "twe", "erp", "wdtw", "dtw", "euclidean", "ddtw", "wddtw", "lcss", "edr"]


def markdown(header, rows):
    def cell(value):
        return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)

    return "\n".join("| " + " | ".join(map(cell, row)) + " |" for row in [header, ["---"] * len(header), *rows])


def beside(ours, theirs, digits=3):
    return f"{ours:.{digits}f}" + ("" if theirs is None else f" ({theirs:.{digits}f})")


def minutes(found, methods=None):
    """Of one core: each run had one thread."""
    table = found.table.filter(pl.col("method").is_in(methods)) if methods else found.table
    return (table.filter(pl.col("protocol") != "test")["fit_seconds"].sum() + table["predict_seconds"].sum()) / 60


def small_table(found, protocol="test"):
    ranked = found.standings(protocol=protocol)
    rows = [(name, mean, f"{ranked.mean_ranks[name]:.1f}") for name, mean in ranked.means.items()]
    return markdown(["Method", "ARI", "Rank"], rows)


def versus(ranked, one, other):
    wins, _, losses = ranked.wins(one, other)
    return f"{one} {ranked.means[one]:.3f} against {other} {ranked.means[other]:.3f}, {wins} wins to {losses}"


class Page:
    def __init__(self, found, data, docs):
        self.found, self.docs = found, docs
        self.core = (data / "core.txt").read_text().split()
        self.scores = wc.read_results(data / "published" / "clustering.csv")

    def published(self, method, protocol, normalised=True, datasets=None):
        rows = self.scores.table.filter(
            pl.col("method").str.to_lowercase() == (method or "").lower(),
            pl.col("dataset").is_in(datasets or self.core),
            pl.col("normalised").fill_null(normalised) == normalised,
            protocol=protocol,
        )
        return rows["ari"].mean()

    def diagram(self, name, protocol, *tables):
        ranked = wc.Comparison(pl.concat(tables)).standings(protocol=protocol)
        wc.plot_critical_difference(ranked).savefig(self.docs / f"{name}.png", dpi=90, metadata={"Software": None})
        return f"![Critical difference diagram]({name}.png)"

    def graph(self):
        return self.found["default"].table.filter(method="graph")

    def review(self):
        normal, raw = self.found["review"], self.found["review-raw"]
        subset = raw.standings().datasets

        def cell(found, kind, measure, protocol, normalised=True, datasets=None):
            name = f"holder2024/{'5.1' if kind == 'kmeans' else '5.2'}:{kind}-{measure.replace('euclidean', 'ed')}"
            return beside(
                found.standings(protocol=protocol).means[f"{kind}-{measure}"],
                self.published(name, protocol, normalised, datasets),
            )

        settings = [(normal, "test"), (normal, "train"), (raw, "test", False, subset)]
        rows = [
            [m, *(cell(found, kind, m, *rest) for found, *rest in settings for kind in ("kmeans", "kmedoids"))]
            for m in MEASURES
        ]
        header = [f"{kind}, {part}" for part in ("TEST", "TRAIN", "raw TEST") for kind in ("k-means", "k-medoids")]
        return markdown(["Measure", *header], rows)

    def variants(self):
        found = self.found["lloyd-variants"]
        merged, test = (found.standings(protocol=protocol) for protocol in ("merged", "test"))
        rows = [
            (
                name,
                beside(merged.means[name], self.published(later, "merged")),
                study,
                beside(test.means[name], self.published(later, "test")),
                f"{minutes(found, [name]):.1f}",
            )
            for name, (study, later) in VARIANTS.items()
        ]
        default = self.found["default"]
        for name in ("graph", "graph-auto-k"):
            means = (default.standings(protocol=protocol).means[name] for protocol in ("merged", "test"))
            rows.append(
                (name, next(means), None, next(means), f"{minutes(default, [name]):.1f}" if name == "graph" else None)
            )
        return markdown(["Method", "Merged", "The study's, on 84 sets", "TEST", "Core-minutes, both"], rows)

    def starts(self):
        by_set = self.found["lloyd-starts"].table.group_by("method", "dataset", maintain_order=True)
        spread = by_set.agg(pl.col("ari").mean(), deviation=pl.col("ari").std()).drop("dataset")
        return spread.group_by("method", maintain_order=True).mean().rows()

    def warping(self):
        table = self.found["review-warping"].table.filter(protocol="test")
        means = table.group_by("method", maintain_order=True).agg(pl.col("^(.*_moves|tenth_.*)$").mean()).rows()
        rows = [
            (name, f"{on:.0f}", f"{off:.0f}", " ".join(f"{100 * one:.0f}" for one in tenths))
            for name, on, off, *tenths in means
        ]
        return markdown(["Method", "On the diagonal", "Off it", "% of those off, by tenth"], rows)

    def alscal(self):
        sim = {
            (dataset, method): value
            for dataset, method, value in self.found["alscal"].table.select("dataset", "method", "sim").rows()
        }
        methods = [f"{name}-{share}" for share in (100, 60) for name in ("kmeans", "alscal", "mixture")]
        rows = [
            [
                name,
                *(beside(sim[name, method], theirs, 2) for method, theirs in zip(methods, paper, strict=True)),
                *(f"{sim[name, method]:.2f}" for method in ("kmeans-100-no-constant", "alscal-60-constant")),
            ]
            for name, paper in ALSCAL_PAPER.items()
        ]
        first = markdown(
            [
                "Set",
                "k-means",
                "ALSCAL",
                "Mixture",
                "k-means, 60%",
                "ALSCAL, 60%",
                "Mixture, 60%",
                "k-means, no constant",
                "ALSCAL, 60%, constant",
            ],
            rows,
        )
        sets = [name for name, paper in ALSCAL_PAPER.items() if paper[-1] is not None]
        rows = [
            [
                method,
                *(
                    beside(
                        np.mean([sim[name, f"{method}-{share}"] for name in sets]),
                        np.mean(list(map(float, theirs.split()))),
                        2,
                    )
                    for share, theirs in zip((60, 70, 80, 90), columns, strict=True)
                ),
            ]
            for method, columns in ALSCAL_PAPER_MEANS.items()
        ]
        return first + "\n\n" + markdown(["Mean of Table 2's sets", "60%", "70%", "80%", "90%"], rows)

    def simulated(self):
        parts = pl.col("dataset").str.split(" ")
        table = self.found["alscal-simulated"].table.with_columns(
            pair=parts.list[0], equal=parts.list[1] == parts.list[2]
        )
        methods = ["kmeans-100-plain", "kmeans-60-plain", "alscal-100-plain", "mixture-60-plain", "kmeans-100"]
        rows = [
            [
                pair,
                "equal" if equal else "unequal",
                f"{theirs:.2f}",
                *(f"{table.filter(pair=pair, equal=equal, method=one)['sim'].mean():.2f}" for one in methods),
            ]
            for pair, paper in SIMULATED_PAPER.items()
            for equal, theirs in zip((True, False), paper, strict=True)
        ]
        return markdown(
            ["Processes", "Lengths", "Paper", "k-means", "at 60%", "ALSCAL", "Mixture, 60%", "k-means, normalised"],
            rows,
        )

    def claims(self):
        review = self.found["review"].standings(protocol="test")
        merged, test = (self.found["lloyd-variants"].standings(protocol=protocol) for protocol in ("merged", "test"))
        leaders = {
            kind: [name for name in review.methods if name.startswith(kind)][:2] for kind in ("kmeans", "kmedoids")
        }
        medoids_won = [m for m in MEASURES if review.means[f"kmedoids-{m}"] > review.means[f"kmeans-{m}"]]
        spread = {name: deviation for name, _, deviation in self.starts()}
        place = {ranked: ranked.methods.index("k-shape") + 1 for ranked in (merged, test)}
        claims = {
            "msm and twe lead": (
                [name.endswith(("msm", "twe")) for names in leaders.values() for name in names],
                "The best ranks are " + "; ".join(" and ".join(names) for names in leaders.values()),
            ),
            "k-medoids beats k-means with the mean": (
                [len(medoids_won) > 5, len(medoids_won) > 7],
                f"Under {len(medoids_won)} of 10 measures; {versus(review, 'kmedoids-msm', 'kmeans-msm')}",
            ),
            "DTW with the mean is no better than Euclidean": (
                [
                    review.means["kmeans-dtw"] <= review.means["kmeans-euclidean"],
                    merged.means["dtw"] <= merged.means["euclidean"],
                ],
                f"{versus(review, 'kmeans-dtw', 'kmeans-euclidean')}; merged with no band, "
                f"{versus(merged, 'dtw', 'euclidean')}",
            ),
            "soft-DBA is the best of the seven": (
                [ranked.methods[0] == "soft-dba" for ranked in (merged, test)],
                "; ".join(
                    f"{title}, {versus(ranked, *ranked.methods[:2])}"
                    for title, ranked in (("Merged", merged), ("on TEST", test))
                ),
            ),
            "Restarts cut the variance": (
                [spread[f"{init}-x10"] < spread[f"{init}-x1"] for init in ("sample", "random_values")],
                f"ARI's deviation over seeds falls from {spread['sample-x1']:.3f} to {spread['sample-x10']:.3f}",
            ),
            "k-Shape does badly on unseen data": (
                [place[test] > place[merged] + 1, test.means["k-shape"] < test.means["euclidean"]],
                f"Its place is {place[merged]} of 7 merged and {place[test]} on TEST; "
                f"{versus(test, 'k-shape', 'euclidean')}",
            ),
        }
        rows = [
            (claim, "Yes" if all(tests) else "Partly" if any(tests) else "No", evidence)
            for claim, (tests, evidence) in claims.items()
        ]
        return markdown(["Claim", "Held?", "Evidence"], rows)

    def figures(self):
        found, graph = self.found, self.graph()
        iterations = found["lloyd-iterations"].standings().values
        racer = self.scores.table.filter(pl.col("dataset").is_in(self.core), method="racer:RACER")
        variants = found["lloyd-variants"].table
        return {
            "cores": os.cpu_count(),
            "subset": len(found["review-raw"].standings().datasets),
            "claims": self.claims(),
            "review": self.review(),
            "review_minutes": minutes(found["review"]),
            "review_diagram": self.diagram("review", "test", found["review"].table, graph),
            "variants": self.variants(),
            "merged_diagram": self.diagram("merged", "merged", variants, graph, racer),
            "test_diagram": self.diagram("test", "test", variants, graph),
            "stiffness": " and ".join(
                f"{found['review-stiffness'].standings().means[kind + '-twe']:.3f}" for kind in ("kmeans", "kmedoids")
            ),
            "racer": racer["ari"].mean(),
            "starts": markdown(["Start × restarts", "ARI", "Deviation over 10 seeds"], self.starts()),
            "iterations": f"{iterations.mean():.1f} rounds on average, and at most {iterations.max():.0f}",
            "warping": self.warping(),
            "alscal": self.alscal(),
            "simulated": self.simulated(),
            **{
                name.replace("-", "_"): small_table(found[name])
                for name in ("review-starts", "review-windows", "review-dba", "review-tuning")
            },
            "all_minutes": sum(map(minutes, found.values())),
        }


def write_page(found, data, docs):
    text = (docs.parent / "benchmarks" / "papers_text.md").read_text().format(**Page(found, data, docs).figures())
    blocks = (
        block if block.lstrip()[:1] in "|#!-" or block[0] == " " else textwrap.fill(block, 120)
        for block in text.split("\n\n")
    )
    (docs / "papers.md").write_text("\n\n".join(blocks).rstrip() + "\n")
