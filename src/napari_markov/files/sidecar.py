"""The BIDS sidecar beside a NIfTI file."""

import json
import re
from contextlib import suppress
from math import inf, tau
from pathlib import Path
from typing import Any

from napari_markov.files.names import stem
from napari_markov.files.scan import FileError, Header, Role

_INHERITED = ("IntendedFor", "B0FieldIdentifier")  # how BIDS links a field map to the scans that it corrects
_PERIODS = {"rad": tau, "radians": tau, "deg": 360.0, "degrees": 360.0}


def read_sidecar(image: Path) -> Header:
    """Without one, only the file's name is consulted."""
    path = next(filter(Path.is_file, (image.with_name(stem(image) + end) for end in (".json", ".JSON"))), image)
    try:
        fields = {} if path == image else json.loads(path.read_bytes())
    except ValueError as error:
        raise FileError(path, f"is not valid JSON: {error}") from error
    if not isinstance(fields, dict):
        raise FileError(path, "is not a BIDS sidecar: it must hold one JSON object")
    pair = _milliseconds(path, fields, "EchoTime1") + _milliseconds(path, fields, "EchoTime2")
    units = fields["Units"].strip() if isinstance(fields.get("Units"), str) else None
    period = _PERIODS.get(str(units).lower())
    if str(units).lower() == "hz" and len(set(pair)) == 2:
        period = 1000 / abs(pair[1] - pair[0])
    echo_times = pair if len(pair) == 2 else _milliseconds(path, fields, "EchoTime")
    role = _role(stem(image), fields)
    is_difference = len(pair) == 2 and role != "magnitude"
    return Header(
        role=role, period=period, echo_times=echo_times, units=units, tags=fields, is_difference=is_difference
    )


def sidecar_beside(image: Path) -> Path:
    return image.with_name(stem(image) + ".json")


def _milliseconds(path: Path, fields: dict[str, Any], key: str) -> tuple[float, ...]:
    given = fields.get(key)
    seconds = [] if given in (None, "n/a") else given if isinstance(given, list) else [given]
    with suppress(TypeError, ValueError):
        if all(0 <= float(time) < inf for time in seconds):
            return tuple(round(1000 * float(time), 9) for time in seconds)
    raise FileError(path, f"has {key} {given!r}, which must be a number of seconds")


def _role(name: str, fields: dict[str, Any]) -> Role:
    """By DICOM's image type, or the endings that BIDS and dcm2niix give to names."""
    kinds = set(re.findall("[A-Z]+", str(fields.get("ImageType", ""))))
    if kinds & {"P", "PHASE", "FIELDMAPHZ"} or re.search(r"(^|_)(ph|phase\d?|phasediff|part-phase_[^_]+)$", name, re.I):
        return "phase"
    if kinds & {"M", "MAGNITUDE"} or re.search(r"(^|_)(mag|magnitude\d?|part-mag_[^_]+)$", name, re.I):
        return "magnitude"
    return "image"


def field_map_fields(header: Header) -> dict[str, Any]:
    return {"Units": "Hz"} | {key: header.tags[key] for key in _INHERITED if key in header.tags}
