"""The research formats whose headers are @tags: .ts (aeon), .arff (Weka) and .tsf (Monash)."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection

_STAMPED_VALUE = re.compile(r"\([^()]*,([^(),]*)\)")
_ARFF_FIELD = re.compile(r"""\s*(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^,]*?))\s*(?:,|$)""")
_ARFF_ATTRIBUTE = re.compile(r"""('[^']*'|"[^"]*"|[^\s{]+)\s*(.*)""")


class _Line(NamedTuple):
    number: int
    text: str


class _Record(NamedTuple):
    line: int
    channels: list[str]  # each is numbers between commas
    id: str | None = None
    label: str | None = None


def read_ts(text: str) -> Collection:
    tags, lines = _sections(text)
    is_set = {name for name, value in tags if value.lower().startswith("true")}

    def record(line: _Line) -> _Record:
        fields = (_STAMPED_VALUE.sub(r"\1", line.text) if "timestamps" in is_set else line.text).split(":")
        label = fields.pop().strip() if is_set & {"classlabel", "targetlabel"} else None
        return _Record(line.number, fields, None, label)

    return _collect([record(line) for line in lines])


def read_tsf(text: str) -> Collection:
    tags, lines = _sections(text)
    kinds = [value.lower().rpartition(" ")[2] for name, value in tags if name == "attribute"]

    def record(line: _Line) -> _Record:
        *attributes, values = line.text.split(":")
        _check_count(line, len(attributes), len(kinds))
        names = [value for value, kind in zip(attributes, kinds, strict=True) if kind == "string"]
        return _Record(line.number, [values], "/".join(names) or None)

    return _collect([record(line) for line in lines])


def read_arff(text: str) -> Collection:
    tags, lines = _sections(text)
    attributes = list(_arff_attributes(tags))
    kinds = [kind for _, kind in attributes]
    label_at = len(kinds) - 1 if attributes and attributes[-1][0] in ("target", "class", "label") else None
    label_at = max((at for at, kind in enumerate(kinds) if kind.startswith("{")), default=label_at)
    id_at = next((at for at, (name, kind) in enumerate(attributes) if kind == "string" or name == "id"), None)
    value_at = [at for at, kind in enumerate(kinds) if kind in ("numeric", "real", "integer")]
    value_at = [at for at in value_at if at not in (label_at, id_at)]

    def record(line: _Line) -> _Record:
        if line.text.startswith("{"):
            raise InputError(f"line {line.number} is in ARFF's sparse form, which is not supported")
        is_quoted = "'" in line.text or '"' in line.text
        fields = list(map("".join, _ARFF_FIELD.findall(line.text)[:-1])) if is_quoted else line.text.split(",")
        _check_count(line, len(fields), len(kinds))
        if "relational" in kinds:
            channels = fields[kinds.index("relational")].split("\\n")
        else:
            channels = [",".join(fields[at] for at in value_at)]
        return _Record(line.number, channels, *(None if at is None else fields[at].strip() for at in (id_at, label_at)))

    return _collect([record(line) for line in lines])


def _arff_attributes(tags: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """The name and type of each field. Those inside a relational one are its points."""
    is_inside = False
    for tag, value in tags:
        if tag == "attribute" and not is_inside and (parts := _ARFF_ATTRIBUTE.match(value.lower())):
            yield parts[1].strip("'\""), parts[2]
            is_inside = parts[2] == "relational"
        is_inside &= tag != "end"


def _sections(text: str) -> tuple[list[tuple[str, str]], list[_Line]]:
    stripped = (_Line(number, line.strip()) for number, line in enumerate(text.splitlines(), 1))
    lines = [line for line in stripped if line.text and line.text[0] not in "#%"]
    tags: list[tuple[str, str]] = []
    for position, line in enumerate(lines):
        name, *value = line.text.split(maxsplit=1)
        if name.lower() == "@data":
            return tags, lines[position + 1 :]
        tags.append((name.lower().removeprefix("@"), "".join(value).replace("\t", " ")))
    raise InputError("there is no @data line")


def _check_count(line: _Line, found: int, declared: int) -> None:
    if found != declared:
        raise InputError(f"line {line.number} has {found} attributes where the header declares {declared}")


def _collect(records: list[_Record]) -> Collection:
    if not records:
        raise InputError("there are no series after @data")
    series = Collection.of([_values(record, len(records[0].channels)) for record in records])
    ids, labels = ([getattr(record, field) for record in records] for field in ("id", "label"))
    series.ids, series.labels = (None if None in known else np.array(known) for known in (ids, labels))
    return series


def _values(record: _Record, channels: int) -> np.ndarray:
    if len(record.channels) != channels or not channels:
        raise InputError(f"line {record.line} has {len(record.channels)} channel(s) where {channels or 1} are expected")
    try:
        rows = [np.array(channel.replace("?", "nan").split(","), float) for channel in record.channels]
    except ValueError as error:
        raise InputError(f"line {record.line}: {error}") from None
    if len({len(row) for row in rows}) > 1:
        raise InputError(f"the channels in line {record.line} differ in length")
    return np.array(rows)
