"""The methods of a comparison: from names, a TOML file, or any estimators."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
from sklearn.base import clone

from warpcluster.clusterers.base import Clusterer
from warpcluster.clusterers.lookup import METHODS, make_clusterer
from warpcluster.data.checks import InputError, plain_name
from warpcluster.evaluation.tuning import Tuned


@dataclass(frozen=True, eq=False)
class Method:
    name: str
    estimator: Any
    keeps_k: bool = False  # else it gets each data set's number of classes
    counts_warping: bool = False

    def made(self, classes: int, seed: int, n_jobs: int) -> Any:
        """Also inside a pipeline, whose last step is the one that clusters."""
        estimator = clone(self.estimator, safe=False)
        wanted = {"random_state": seed} | ({} if self.keeps_k else {"n_clusters": classes})
        wanted |= {"n_jobs": n_jobs} if self.is_ours else {}
        if not hasattr(estimator, "get_params"):
            vars(estimator).update({name: value for name, value in wanted.items() if hasattr(estimator, name)})
            return estimator
        last = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
        if "n_clusters" in wanted and not hasattr(last, "n_clusters") and hasattr(last, "n_components"):
            last.n_components = classes  # as in a mixture
        known = {path: path.rpartition("__")[2] for path in estimator.get_params()}
        return estimator.set_params(**{path: wanted[name] for path, name in known.items() if name in wanted})

    @property
    def is_ours(self) -> bool:
        return isinstance(self.estimator, Clusterer | Tuned)

    def fingerprint(self) -> str:
        return joblib.hash((_settings(self.estimator), self.keeps_k, self.counts_warping))

    def matrix_key(self) -> str:
        """Equal for methods that can share their distances."""
        return repr(self.estimator._measure()) if isinstance(self.estimator, Clusterer) else self.name


def _settings(value: Any) -> Any:
    if (hasattr(value, "fit") or hasattr(value, "fit_predict")) and not isinstance(value, type):
        settings = value.get_params(deep=False) if hasattr(value, "get_params") else vars(value)
        own = {name: _settings(one) for name, one in settings.items() if name not in ("n_jobs", "client")}
        return type(value).__module__, type(value).__qualname__, own
    if isinstance(value, list | tuple):
        return [_settings(one) for one in value]
    if hasattr(value, "__code__"):  # a lambda cannot be pickled, and a function may be edited under its name
        constants = [one for one in value.__code__.co_consts if not hasattr(one, "co_code")]
        captured = [_settings(cell.cell_contents) for cell in value.__closure__ or ()]
        return value.__code__.co_code, value.__code__.co_names, constants, value.__defaults__, captured
    return value


def as_methods(given: Any) -> list[Method]:
    """From one or a list of names, TOML files and estimators, or a dict of them by name."""
    if isinstance(given, Mapping):
        methods = [_method(str(name), one) for name, one in given.items()]
    else:
        methods = []
        for one in given if isinstance(given, list | tuple) else [given]:
            if isinstance(one, str | os.PathLike) and str(one).lower().endswith(".toml"):
                methods += as_methods(_read_toml(Path(one)))
            else:
                methods.append(_method(one if isinstance(one, str) else " ".join(repr(one).split()), one))
    names = [method.name for method in methods]
    if not names or len(set(names)) < len(names):
        raise InputError(f"a comparison needs methods with different names, not {names}")
    return methods


def split_name(name: str) -> dict[str, str] | None:
    """The settings in a name such as "kshape" or "kmedoids-dtw"; None if it is no method's."""
    known = {plain_name(method) for method in METHODS}
    if plain_name(name) in known:
        return {"method": name}
    method, _, metric = name.replace(":", "-").rpartition("-")
    return {"method": method, "metric": metric} if plain_name(method) in known else None


def _method(name: str, given: Any) -> Method:
    if isinstance(given, Method):
        return given
    if isinstance(given, str):
        given = split_name(given) or {"method": given}
    if not isinstance(given, Mapping):
        if isinstance(given, type) or not (hasattr(given, "fit") or hasattr(given, "fit_predict")):
            raise InputError(f"{given!r} is no method's name, and no clusterer with a fit method")
        return Method(name, given)
    settings: dict[str, Any] = (split_name(name) or {} if "method" not in given else {}) | dict(given)
    tune, counts_warping = settings.pop("tune", False), settings.pop("warping", False)
    try:
        estimator = make_clusterer(settings.pop("method", name), **settings)
        estimator._measure()
    except InputError as error:
        raise InputError(f"method {name}: {error}") from None
    estimator = Tuned(estimator, None if tune is True else tune) if tune else estimator
    return Method(name, estimator, "n_clusters" in settings, bool(counts_warping))


def _read_toml(path: Path) -> dict[str, Any]:
    """A table for each method, at the top or under [methods]."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from None
    tables = tables["methods"] if list(tables) == ["methods"] else tables
    if not isinstance(tables, dict) or not tables or not all(isinstance(one, dict) for one in tables.values()):
        raise InputError(f'{path} must hold a [name] table for each method, with lines such as method = "kmeans"')
    return tables
