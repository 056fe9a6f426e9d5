"""The .wcm file: a zip of model.json and arrays, with no code in it. docs/formats.md describes it."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

import warpcluster
from warpcluster.data import memory
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection
from warpcluster.measures.base import Measure
from warpcluster.measures.lookup import get_measure

VERSION = 1
_FORMAT = "warpcluster model"

# All that prediction needs. Nothing else is stored, so nothing else can leak.
_CENTRES = ("measure_", "n_channels_", "n_features_in_", "cluster_centers_")
_REFERENCES = (*_CENTRES, "references_", "reference_indices_", "reference_labels_", "_representatives", "route_")
STATE = {
    **dict.fromkeys(("KMeans", "KShape", "KSpectralCentroid", "KASBA", "MiniBatchKMeans"), (*_CENTRES, "_masses")),
    "KMedoids": (*_CENTRES, "medoid_indices_"),
    **dict.fromkeys(("RelationalKMeans", "Agglomerative"), (*_REFERENCES, "_spreads")),
    "GraphClustering": (*_REFERENCES, "n_clusters_", "_level", "_unit", "_length", "_voters"),
    "MDSClustering": (
        *(*_REFERENCES, "n_clusters_", "additive_constant_", "covariance_"),
        *("_points", "_row_means", "_means", "_whitening", "_offsets"),
    ),
}
# These belong to the machine that fitted it, or may hold its data.
_NOT_STORED = ("n_jobs", "device", "client", "init", "random_state")


def encode(estimator: Any, facts: dict[str, Any]) -> bytes:
    """`facts` is plain JSON, stored beside the estimator."""
    kind, arrays = type(estimator).__name__, list[np.ndarray]()
    if kind not in STATE or type(estimator) is not getattr(warpcluster, kind):
        raise InputError(f"a model file holds one of warpcluster's own estimators, not {kind}")
    if not hasattr(estimator, "cluster_centers_"):
        raise InputError(f"this {kind} is not fitted yet")

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays.append(value)
            return {"$array": len(arrays) - 1}
        if isinstance(value, Collection):
            return {"$series": [value.values, value.offsets, value.channels]}
        if isinstance(value, Measure):
            return {"$measure": [value.name, value.parameters()]}
        if isinstance(value, np.generic):
            return value.item()
        raise InputError(f"a model file cannot hold {value!r}")

    settings = {name: one for name, one in estimator.get_params(deep=False).items() if name not in _NOT_STORED}
    described = {
        "class": kind,
        "settings": settings,
        "state": {name: getattr(estimator, name, None) for name in STATE[kind]},
    }
    head = {"format": _FORMAT, "version": VERSION, "written_by": warpcluster.__version__}
    text, packed = json.dumps(head | facts | {"estimator": described}, default=plain, indent=1), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), text)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w") as member:
                np.save(member, np.ascontiguousarray(array), allow_pickle=False)
    return packed.getvalue()


def decode(path: Path) -> tuple[Any, dict[str, Any]]:
    """The estimator and the facts."""
    with zipfile.ZipFile(path) as archive:
        memory.require(3 * sum(member.file_size for member in archive.infolist()), "this model", "it may be damaged")
        text = archive.read("model.json")
        head = json.loads(text)
        if head["format"] != _FORMAT or head["version"] < 1:
            raise ValueError("it is of another format")
        if head["version"] > VERSION:
            raise InputError(
                f"it has format version {head['version']}, newer than the {VERSION} known here; upgrade warpcluster"
            )

        def revived(value: dict[str, Any]) -> Any:
            if "$array" in value:
                return _checked_array(np.load(io.BytesIO(archive.read(f"{value['$array']}.npy")), allow_pickle=False))
            if "$series" in value:
                return _checked_series(*value["$series"])
            return get_measure(*value["$measure"]) if "$measure" in value else value

        facts = json.loads(text, object_hook=revived)
    described = facts.pop("estimator")
    names = STATE[described["class"]]
    estimator = getattr(warpcluster, described["class"])(**described["settings"])
    for name in names:
        setattr(estimator, name, described["state"][name])
    return estimator, facts


# What a file that is not as it was written can raise, on the way in or at its first use.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, MemoryError, SyntaxError),
    *(LookupError, TypeError, ValueError, AttributeError, ArithmeticError, AssertionError, OSError),
)


def _checked_array(array: np.ndarray) -> np.ndarray:
    if array.dtype not in (np.float64, np.int64) or not np.isfinite(array).all():
        raise ValueError("an array does not hold finite numbers")
    return array


def _checked_series(values: np.ndarray, offsets: np.ndarray, channels: int) -> Collection:
    """Kernels trust offsets, and do not check them again."""
    is_typed = values.dtype == np.float64 and offsets.dtype == np.int64 and type(channels) is int and offsets.ndim == 1
    is_ordered = is_typed and len(offsets) > 1 and offsets[0] == 0 and (offsets[1:] > offsets[:-1]).all()
    if not (is_ordered and channels > 0 and values.shape == (int(offsets[-1]) * channels,)):
        raise ValueError("its series do not add up")
    return Collection(values, offsets, channels)
