"""Gaussian mixtures on coordinates, with the form of the covariances chosen by BIC."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

FORMS = ("shared_diagonal", "spherical", "diagonal", "shared_full", "full")
_SKLEARN_FORMS = dict(zip(FORMS, ("diag", "spherical", "diag", "tied", "full"), strict=True))
_VARIANCE_FLOOR = 1e-6  # of the coordinates' mean square


class Mixture(NamedTuple):
    means: np.ndarray  # (k, p)
    whitening: np.ndarray  # (k, p) for diagonal covariances, or (k, p, p)
    offsets: np.ndarray  # (k,): the logarithm of the weight and of the normalising factor

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        whiten = np.matmul if self.whitening.ndim == 3 else np.multiply
        gaps = (whiten(points - mean, scale) for mean, scale in zip(self.means, self.whitening, strict=True))
        return self.offsets - np.column_stack([(gap * gap).sum(axis=1) for gap in gaps]) / 2

    def chances(self, points: np.ndarray) -> np.ndarray:
        return softmax(self.log_densities(points), axis=1)


class Fitted(NamedTuple):
    bic: float
    form: str
    mixture: Mixture


def of_kmeans(points: np.ndarray, labels: np.ndarray) -> Mixture:
    """The mixture that gives each point to its nearest mean."""
    means = np.array([points[labels == cluster].mean(axis=0) for cluster in range(labels.max() + 1)])
    variance = ((points - means[labels]) ** 2).sum() + _VARIANCE_FLOOR * (points * points).sum()
    scale = np.sqrt(points.size / variance) if variance else 1.0
    return Mixture(means, np.full(means.shape, scale), np.zeros(len(means)))


def fit_forms(points: np.ndarray, labels: np.ndarray, forms: tuple[str, ...], max_iter: int) -> list[Fitted]:
    """EM from these clusters, in each form for which they have enough members before and after."""
    unit, count, fits = np.sqrt((points * points).mean()), labels.max() + 1, []
    for form in forms:
        if not _has_enough(form, labels, count, points.shape[1]):
            continue
        model = _FromLabels(count, covariance_type=_SKLEARN_FORMS[form], reg_covar=_VARIANCE_FLOOR, max_iter=max_iter)
        model.start, model.is_shared_diagonal = labels, form == "shared_diagonal"
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            found = model.fit_predict(points / unit)
        if _has_enough(form, found, count, points.shape[1]):
            bic = model.bic(points / unit) + 2 * points.size * np.log(unit)
            fits.append(Fitted(float(bic), form, model.as_mixture(unit)))
    return fits


def _has_enough(form: str, labels: np.ndarray, count: int, dimensions: int) -> bool:
    """With fewer members a covariance is singular, and the likelihood has no limit."""
    least = {"shared_diagonal": 1, "shared_full": 1, "full": dimensions + 1}.get(form, 2)
    is_full_rank = form != "shared_full" or len(labels) - count > dimensions
    return is_full_rank and np.bincount(labels, minlength=count).min() >= least


class _FromLabels(GaussianMixture):
    """Starts from given clusters, and adds the form that scikit-learn lacks: one diagonal for all."""

    start: np.ndarray
    is_shared_diagonal: bool

    def _initialize_parameters(self, X: np.ndarray, *_: Any, **named: Any) -> None:
        self._initialize(X, np.eye(self.n_components)[self.start], **named)
        self._pool()

    def _m_step(self, *given: Any, **named: Any) -> None:
        super()._m_step(*given, **named)
        self._pool()

    def _pool(self) -> None:
        if self.is_shared_diagonal:
            self.covariances_[:] = self.weights_ @ self.covariances_
            self.precisions_cholesky_ = self.covariances_**-0.5

    def _n_parameters(self) -> int:
        return super()._n_parameters() - self.is_shared_diagonal * (self.n_components - 1) * self.means_.shape[1]

    def as_mixture(self, unit: float) -> Mixture:
        (count, dimensions), whitening = self.means_.shape, self.precisions_cholesky_ / unit
        if self.covariance_type in ("tied", "full"):
            whitening = np.broadcast_to(whitening, (count, dimensions, dimensions))
            diagonals = whitening.diagonal(axis1=1, axis2=2)
        else:
            whitening = diagonals = np.broadcast_to(whitening.reshape(count, -1), (count, dimensions))
        return Mixture(self.means_ * unit, whitening, np.log(self.weights_) + np.log(diagonals).sum(axis=1))
