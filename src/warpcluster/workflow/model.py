"""A fitted estimator with the steps that led to it, ready for next month's data."""

import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from warpcluster.data.arrays import as_collection
from warpcluster.data.checks import InputError, UnknownColumnError
from warpcluster.data.collection import Collection, by_series
from warpcluster.data.files import write_all
from warpcluster.data.preparation import Preparation
from warpcluster.data.reading import as_readings, read_options
from warpcluster.data.readings import Readings, ReadOptions
from warpcluster.workflow import model_file
from warpcluster.workflow.labelled import Labelled


@dataclass(eq=False)
class Model:
    """What `load` returns, and `Result.model`.

    Attributes
    ----------
    estimator, preparation
    sizes : list of int
        Of the clusters when it was fitted.

    Examples
    --------
    >>> import warpcluster as wc
    >>> model = wc.cluster([[0, 1, 2], [0, 1, 1, 2], [5, 4, 3], [5, 4, 4, 3]], k=2).model
    >>> model.predict([[50, 40, 30]]).tolist(), model.k, model.stored_series
    ([1], 2, 4)
    """

    estimator: Any
    preparation: Preparation
    sizes: list[int]
    options: ReadOptions = field(default_factory=ReadOptions, repr=False)
    channel_names: tuple[str, ...] = ()

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def stored_series(self) -> int:
        """How many of the fitted series the model holds, as prepared and without their ids."""
        if self.estimator.cluster_centers_ is None:
            return 0
        if (references := getattr(self.estimator, "references_", None)) is not None:
            return len(references)
        return self.k if hasattr(self.estimator, "medoid_indices_") else self.sizes.count(1)

    def predict(self, data: Any, **reading: Any) -> np.ndarray:
        """The (n,) clusters of anything that `cluster` takes, after the stored steps; -1 if set aside."""
        return self.assign(data, **reading).labels

    def assign(self, data: Any, timezone: str | None = None, **reading: Any) -> Labelled:
        """`predict`, with `.ids`, `.labels`, `.distances`, `.confidence`, `.set_aside` and `.to_frame()`.

        It takes the options of `read`, and the fitted times' `timezone` if the new ones are in another.
        """
        given = read_options(**reading)
        readings = self._read(data, given)
        steps = replace(self.preparation, timezone=timezone or self.preparation.timezone)
        prepared, _ = steps.apply(readings if given.value else self._in_fitted_order(readings), is_fitted=True)
        matrix_or_series = prepared.series.arrays() if self.estimator.measure_ is None else prepared.series
        return Labelled(prepared, *Labelled.spread(prepared, self.estimator.assign(matrix_or_series)))

    def save(self, path: str | os.PathLike[str]) -> None:
        write_all({Path(path): self.encoded()})

    def encoded(self) -> bytes:
        facts = {"preparation": asdict(self.preparation), "reading": asdict(self.options), "sizes": self.sizes}
        return model_file.encode(self.estimator, facts | {"channel_names": self.channel_names})

    def _read(self, data: Any, given: ReadOptions) -> Readings:
        """As the fitted file was read. Any column but those of its values may go by another name."""
        try:
            return as_readings(data, given.over(self.options))
        except UnknownColumnError:
            return as_readings(data, given.over(replace(self.options, layout=None, id=None, time=None, label=None)))

    def _in_fitted_order(self, readings: Readings) -> Readings:
        names, wanted = ([name.casefold() for name in one] for one in (readings.channel_names, self.channel_names))
        if names != wanted and wanted and len(set(wanted)) == len(wanted) and set(wanted) <= set(names):
            values = by_series(readings.by_channel()[[names.index(name) for name in wanted]], readings.offsets)
            chosen = Collection(values, readings.offsets, len(wanted), readings.ids, readings.labels)
            return Readings.around(chosen, times=readings.times, notes=readings.notes)
        if len(wanted) > 1 and names and names != wanted:
            raise InputError(
                f"the model needs the values {', '.join(self.channel_names)}; name this file's with --value"
            )
        return readings


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator as a model file. It will take new values as they are, apart from filling gaps.

    Examples
    --------
    >>> import tempfile, warpcluster as wc
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(wc.KMedoids(2).fit([[0, 1], [5, 4]]), f"{folder}/model.wcm")
    ...     load(f"{folder}/model.wcm").predict([[5, 5, 4]]).tolist()
    [1]
    """
    sizes = np.bincount(getattr(estimator, "labels_", [0])).tolist()
    Model(estimator, Preparation(normalise=False), sizes).save(path)


def load(path: str | os.PathLike[str]) -> Model:
    """The model in a .wcm file, or in the folder that `fit` wrote. Loading runs no code from the file.

    See `save` for an example.
    """
    file = Path(path) / "model.wcm" if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(f"{file}: there is no such file")
    try:
        estimator, facts = model_file.decode(file)
        names, sizes = tuple(map(str, facts["channel_names"])), [int(size) for size in facts["sizes"]]
        model = Model(estimator, Preparation(**facts["preparation"]), sizes, read_options(**facts["reading"]), names)
        if estimator.cluster_centers_ is not None:  # so that damage shows now, and by its name
            estimator.assign(as_collection(estimator.cluster_centers_[:1], estimator.n_channels_))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except model_file.DAMAGE as error:
        raise InputError(f"{file} is damaged, or is no warpcluster model ({type(error).__name__}: {error})") from None
    return model
