"""Which methods differ across data sets (Demšar 2006; García and Herrera 2008)."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class Standings:
    """Methods in order of mean rank, on the data sets that all of them finished."""

    score: str
    methods: list[str]
    datasets: list[str]
    values: np.ndarray  # (datasets, methods), each the mean over seeds
    ranks: np.ndarray  # likewise; 1 is best

    @classmethod
    def of(
        cls, score: str, methods: list[str], datasets: list[str], values: np.ndarray, lower_is_better: bool
    ) -> "Standings":
        ranks = stats.rankdata((values if lower_is_better else -values).round(12), axis=1)
        order = np.argsort(ranks.mean(axis=0), kind="stable")
        return cls(score, [methods[at] for at in order], datasets, values[:, order], ranks[:, order])

    @property
    def mean_ranks(self) -> dict[str, float]:
        return dict(zip(self.methods, self.ranks.mean(axis=0).tolist(), strict=True))

    @property
    def means(self) -> dict[str, float]:
        return dict(zip(self.methods, self.values.mean(axis=0).tolist(), strict=True))

    @cached_property
    def p_values(self) -> np.ndarray:
        """(methods, methods): two-sided Wilcoxon signed-rank tests, with Holm's correction over all pairs."""
        pairs = list(itertools.combinations(range(len(self.methods)), 2))
        gaps = ((self.values[:, one] - self.values[:, other]).round(12) for one, other in pairs)
        adjusted, matrix = holm(np.array([_wilcoxon(gap[gap != 0]) for gap in gaps])), np.ones((len(self.methods),) * 2)
        for (one, other), p in zip(pairs, adjusted, strict=True):
            matrix[one, other] = matrix[other, one] = p
        return matrix

    def wins(self, one: str, other: str) -> tuple[int, int, int]:
        """The first's wins, ties and losses."""
        lead = self.ranks[:, self.methods.index(other)] - self.ranks[:, self.methods.index(one)]
        return int((lead > 0).sum()), int((lead == 0).sum()), int((lead < 0).sum())

    def cliques(self) -> list[tuple[int, int]]:
        """The first and last of each longest run of methods in which no two differ."""
        found: list[tuple[int, int]] = []
        for first in range(len(self.methods)):
            ends = range(first, len(self.methods))
            last = max(end for end in ends if self.p_values[first : end + 1, first : end + 1].min() >= ALPHA)
            if last > first and (not found or last > found[-1][1]):
                found.append((first, last))
        return found


def _wilcoxon(gaps: np.ndarray) -> float:
    """SciPy meets tied gaps in a small sample by trying every sign, which is slow for many pairs."""
    if not len(gaps):
        return 1.0
    is_exact = len(set(np.abs(gaps))) == len(gaps) <= 50
    return float(stats.wilcoxon(gaps, method="exact" if is_exact else "asymptotic").pvalue)


def holm(p_values: np.ndarray) -> np.ndarray:
    """The step-down adjustment: once one test fails, so do all those with a larger p."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1)
