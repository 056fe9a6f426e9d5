"""A matrix in tiles: for the workers of a cluster, or for a file larger than memory."""

from __future__ import annotations

import hashlib
import io
import itertools
import math
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection
from warpcluster.engine import placement, progress, threads, workers

if TYPE_CHECKING:
    from warpcluster.measures.base import Measure

_LONGEST_SIDE = 2048
_TILE_SECONDS = 4.0

Tile = tuple[slice, slice]


class Tiling:
    """Of a symmetric matrix, only the tiles on and above the diagonal are worked out."""

    def __init__(self, measure: Measure, xs: Collection, ys: Collection | None, dtype: str, fewest: int = 1) -> None:
        self.measure, self.xs, self.ys, self.dtype = measure, xs, xs if ys is None else ys, dtype
        self.is_mirrored, self.shape = ys is None and measure.symmetric, (len(xs), len(self.ys))
        pairs = min(_TILE_SECONDS / measure.pair_seconds(xs, self.ys), self.shape[0] * self.shape[1] / fewest)
        side = int(np.clip(math.sqrt(pairs), 16, _LONGEST_SIDE))
        # A thin matrix gets long tiles, so that each still holds enough pairs.
        height, width = (side if self.is_mirrored else max(side, side**2 // other) for other in self.shape[::-1])
        rows = threads.spans(self.shape[0], -(-self.shape[0] // height))
        columns = threads.spans(self.shape[1], -(-self.shape[1] // width))
        tiles = itertools.product(rows, columns)
        self.tiles = [(row, column) for row, column in tiles if not self.is_mirrored or row.start <= column.start]

    def blocks(self, numbers: list[int]) -> Iterator[tuple[int, list[tuple[Tile, np.ndarray]]]]:
        """For each of these tiles, in any order: its number, and what to put where."""
        tasks = (self._task(*self.tiles[number]) for number in numbers)
        if (client := placement.client()) is None:
            results: Iterator[tuple[int, np.ndarray]] = self._locally(tasks, len(numbers))
        else:
            results = workers.as_done(client, self.measure.matrix, tasks, len(numbers), "distances")
        for at, block in results:
            rows, columns = self.tiles[numbers[at]]
            places = [((rows, columns), block)]
            if self.is_mirrored and rows != columns:
                places.append(((columns, rows), block.T))
            yield numbers[at], places

    def _task(self, rows: slice, columns: slice) -> tuple[Collection, Collection | None, str]:
        xs = self.xs.take(np.arange(rows.start, rows.stop)).anonymous()
        ys = self.ys.take(np.arange(columns.start, columns.stop)).anonymous()
        return xs, None if self.is_mirrored and rows == columns else ys, self.dtype

    def _locally(
        self, tasks: Iterator[tuple[Collection, Collection | None, str]], count: int
    ) -> Iterator[tuple[int, np.ndarray]]:
        for at, task in enumerate(tasks):
            with progress.listening(None):
                block = self.measure.matrix(*task)
            yield at, block
            if listener := progress.current():
                listener("distances", at + 1, count)

    def fill(self, out: np.ndarray) -> None:
        for _, places in self.blocks(list(range(len(self.tiles)))):
            for place, block in places:
                out[place] = block

    def write(self, path: Path) -> np.ndarray:
        """To a .npy file. Until it is whole it has another name, and ends in a mark for each tile that is done."""
        header, item = io.BytesIO(), np.dtype(self.dtype).itemsize
        np.lib.format.write_array_header_1_0(
            header, {"descr": np.dtype(self.dtype).str, "fortran_order": False, "shape": self.shape}
        )
        size = header.tell() + item * self.shape[0] * self.shape[1]
        draft = path.with_name(f"{path.name}.{self._fingerprint()}.part")
        path.parent.mkdir(parents=True, exist_ok=True)
        if not draft.exists() and size > (free := shutil.disk_usage(path.parent).free):
            raise InputError(f"{path} needs {size / 1e9:,.1f} GB of disk and {free / 1e9:,.1f} GB is free; try float32")
        draft.touch()
        with draft.open("r+b") as stream:
            stream.write(header.getvalue())
            stream.truncate(size + len(self.tiles))
            stream.seek(size)
            for number, places in self.blocks([number for number, mark in enumerate(stream.read()) if not mark]):
                for (rows, columns), block in places:
                    for row, values in enumerate(np.ascontiguousarray(block), rows.start):
                        stream.seek(header.tell() + item * (row * self.shape[1] + columns.start))
                        stream.write(values.data)
                stream.flush()
                os.fsync(stream.fileno())  # the mark must never reach the disk before its tile
                stream.seek(size + number)
                stream.write(b"\1")
                stream.flush()
            stream.truncate(size)
        return np.load(draft.replace(path), mmap_mode="r")

    def _fingerprint(self) -> str:
        """Another job never resumes this one's file."""
        digest = hashlib.sha256(repr((self.measure, self.dtype, self.is_mirrored, self.tiles)).encode())
        for series in (self.xs, self.ys):
            digest.update(np.ascontiguousarray(series.values).data)
            digest.update(series.offsets.data)
        return digest.hexdigest()[:12]
