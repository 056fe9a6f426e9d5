"""Labelled data sets, from a folder laid out as the UCR archive is, or downloaded into a cache."""

import hashlib
import os
import re
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import platformdirs

from warpcluster.data.arrays import as_collection, unchecked
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection, offsets_of
from warpcluster.data.files import atomic_write
from warpcluster.data.preparation import Preparation
from warpcluster.data.reading import read
from warpcluster.data.readings import Readings

ARCHIVE_URL = "https://www.timeseriesclassification.com/aeon-toolkit"
_SUFFIXES = (".tsv", ".ts", ".txt", ".arff", ".csv", "")
_LARGEST_DOWNLOAD = 4 * 2**30


@dataclass(frozen=True, eq=False)
class Dataset:
    """`series` has the TRAIN part and then the TEST part, if there is one, with gaps filled. `classes` is (n,)."""

    name: str
    series: Collection
    classes: np.ndarray
    train_size: int

    @classmethod
    def of(cls, name: str, *parts: tuple[Any, Any]) -> "Dataset":
        """From (series, classes) for TRAIN, and perhaps for TEST."""
        filled = []
        for given, classes in parts:
            readings = given if isinstance(given, Readings) else Readings.around(unchecked(given))
            prepared, _ = Preparation(max_gap=2**40, normalise=False).apply(readings)
            if classes is None or len(classes) != len(prepared.ids) or "" in set(classes):
                raise InputError(f"{name} needs a known class for each series, in a column named label")
            filled.append((prepared.series, np.asarray(classes)[prepared.kept].astype(str)))
        series, classes = zip(*filled, strict=True)
        as_collection(series[-1], series[0].channels)
        offsets = offsets_of(np.concatenate([one.lengths for one in series]))
        whole = Collection(np.concatenate([one.values for one in series]), offsets, series[0].channels)
        return cls(name, whole, np.concatenate(classes), len(series[0]))

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.classes.tolist(), self.train_size)).encode())
        digest.update(self.series.values.data)
        digest.update(self.series.offsets.data)
        return digest.hexdigest()


def load_dataset(
    name: str | os.PathLike[str], archive: Any = None, *, cache: Any = None, url: str | None = None
) -> Dataset:
    """A set with `.series`, `.classes` and `.train_size`: from a file, from its folder, or by its name.

    A name is looked for in the folder `archive`. Without one it is downloaded, once, from `url` into `cache`;
    the defaults are timeseriesclassification.com and the user's cache folder.

    Examples
    --------
    >>> load_dataset("GunPoint").series  # doctest: +SKIP
    <Collection: 200 series of length 150>
    """
    path = Path(name) if archive is None or Path(name).exists() else Path(archive) / name
    if path.is_file():
        return Dataset.of(path.name.partition(".")[0], (found := read(path), found.labels))
    if not path.is_dir():
        if archive is not None or not re.fullmatch(r"[A-Za-z0-9]+", str(name)):
            raise InputError(f"{path}: there is no such file or data set")
        path = Path(cache or platformdirs.user_cache_path("warpcluster") / "datasets") / name
        if not _parts(path):
            _download(f"{(url or ARCHIVE_URL).rstrip('/')}/{name}.zip", path)
    if not (files := _parts(path)):
        raise InputError(f"{path} holds no {path.resolve().name}_TRAIN file")
    return Dataset.of(path.resolve().name, *((part, part.labels) for part in map(read, files)))


def expand(name: Any) -> list[Any]:
    """A folder of data sets stands for all of them."""
    if isinstance(name, str | os.PathLike) and Path(name).is_dir() and not _parts(Path(name)):
        return sorted(inner for inner in Path(name).iterdir() if inner.is_dir() and _parts(inner)) or [name]
    return [name]


def _parts(folder: Path) -> list[Path]:
    for suffix in _SUFFIXES:
        train, test = (folder / f"{folder.resolve().name}_{part}{suffix}" for part in ("TRAIN", "TEST"))
        if train.is_file():
            return [train, test] if test.is_file() else [train]
    return []


def _download(url: str, folder: Path) -> None:
    """Only two members are taken, under names made here, so none can land elsewhere."""
    import http.client
    import urllib.request

    try:
        with tempfile.TemporaryFile() as packed, urllib.request.urlopen(url, timeout=60) as answer:
            while packed.write(answer.read(2**20)):
                if packed.tell() > _LARGEST_DOWNLOAD:
                    raise OSError("it is over 4 GB")
            with zipfile.ZipFile(packed) as archive:
                members = {PurePosixPath(one.filename).name: one for one in archive.infolist()}
                suffix = next((one for one in _SUFFIXES if f"{folder.name}_TRAIN{one}" in members), "")
                for file in (f"{folder.name}_TEST{suffix}", f"{folder.name}_TRAIN{suffix}"):  # TRAIN marks it whole
                    if members[file].file_size > _LARGEST_DOWNLOAD:
                        raise OSError(f"{file} is over 4 GB")
                    with archive.open(members[file]) as source, atomic_write(folder / file) as target:
                        shutil.copyfileobj(source, target)
    except (OSError, http.client.HTTPException, zipfile.BadZipFile, KeyError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{folder.name} is no file or folder here, and {url} could not be used: {reason}") from None
