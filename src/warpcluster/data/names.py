"""What a column's name says about its job."""

import re

_THINGS = (
    "meter|sensor|series|device|customer|client|station|store|shop|site|sku|item|product|ticker|symbol|user|subject"
    "|patient|household|building|account|machine|unit|sample|instance|case|entity|zähler|zaehler|kunde"
)
_ROLES = {
    "label": r"(class|target|label|category|group|cluster|type)( (label|id|name|val|value))?",
    "time": r"(.+ )?(time ?stamp|date ?time|date|time|datum|uhrzeit|zeit|zeitstempel)"
    r"( (utc|local|s|ms|sec|step|idx|index|id|point))?"
    r"|t|ts|ds|step|timestep|timepoint|day|hour|minute|month|year|quarter|week|period|interval",
    "id": rf"(.+ )?id|id .+|({_THINGS})(id| (no|nr|number|name|code|key))?|name|key|code|uid|uuid|lclid|mpan",
    "remark": r"(.+ )?(status|quality|flag|valid|estimated)",
    "row number": r"|index|idx|level 0|unnamed 0|row|#",
}
_POSITIONS = (
    r"|[tvxfhdwp]|tp|col|column|att|attr|val|value|time|hour|hh|day|week|month|step|point|lag|feat|feature|dim|y"
)


def _words(name: str) -> str:
    name = re.sub(r"\(.*\)|\[.*\]", "", re.sub(r"(?<=[a-z])(?=[A-Z][a-zD])", " ", name))
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def role_of(name: str) -> str | None:
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, _words(name))), None)


def is_audit(name: str) -> bool:
    """Whether a time says when the row was written, and not when the reading was taken."""
    return bool(re.search(r"\b(creat|updat|modif|loaded|import|insert|ingest|export|receiv)", _words(name)))


def is_total(name: str) -> bool:
    return bool(re.fullmatch(r"(grand |sub)?(total|sum|summe|gesamt|average|mean)s?", _words(name)))


def calendar_part(name: str) -> str | None:
    return words if (words := _words(name)) in ("year", "month", "day", "hour", "minute") else None


def stem_of(name: str) -> str | None:
    """What is left of a numbered name without its numbers: "t" for "t12". None if it has none."""
    return " ".join(re.findall(r"[^\W\d_]+", name.lower())) if re.search(r"\d", name) else None


def counts_positions(stem: str) -> bool:
    """Whether t1, t2… are points in time. If not, as with meter1, meter2…, they are series."""
    return bool(re.fullmatch(_POSITIONS, stem))
