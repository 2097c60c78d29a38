"""What the name of a file or a layer says."""

import re
from collections.abc import Sequence
from pathlib import Path

NIFTI = (".nii.gz", ".nii")
GEOTIFF = (".tif", ".tiff")
ENVI = (".img", ".bin", ".dat", ".envi", ".unw")
NUMPY = (".npy",)
ZARR = (".zarr",)
WRITABLE = NIFTI + GEOTIFF + ENVI + NUMPY + ZARR
_ECHO_NUMBER = re.compile(r"(?<![a-z])(e|echo|te|phase|magnitude|mag)[-_ ]?(\d+)", re.I)


def extension(path: Path) -> str:
    """In lower case, and with both parts of ``.nii.gz``."""
    return NIFTI[0] if path.name.lower().endswith(NIFTI[0]) else path.suffix.lower()


def stem(path: Path) -> str:
    return path.name[: len(path.name) - len(extension(path))]


def beside(path: Path, name: str, ending: str | None = None) -> Path:
    """For another output of the same run."""
    return path.with_name(f"{stem(path)}_{name}{ending or extension(path)}")


def words(name: str) -> list[str]:
    """Runs of letters or of digits, in lower case; camel case is split too."""
    return re.findall(r"\d+|[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def has_word(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words(name))


def series_name(name: str) -> list[str]:
    """What the echoes of one scan have in common."""
    return re.findall(r"[^\W_]+", _ECHO_NUMBER.sub("", name))


def echo_order(names: Sequence[str], times: Sequence[float] | None) -> list[int]:
    """Rising times go with rising echo numbers, however a shell or a viewer happened to list the names."""
    found = [int(match[2]) for name in names if (match := _ECHO_NUMBER.search(name))]
    if len(set(found)) < len(names) or (times is not None and list(times) != sorted(times)):
        return list(range(len(names)))
    return sorted(range(len(names)), key=found.__getitem__)


def numbers(name: str) -> set[str]:
    return set(filter(str.isdigit, words(name)))
