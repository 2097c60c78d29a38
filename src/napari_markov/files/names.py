"""What the name of a file or a layer says."""

import re
from pathlib import Path

NIFTI = (".nii.gz", ".nii")
GEOTIFF = (".tif", ".tiff")
ENVI = (".img", ".bin", ".dat", ".envi", ".unw")
NUMPY = (".npy",)
WRITABLE = NIFTI + GEOTIFF + ENVI + NUMPY


def extension(path: Path) -> str:
    """In lower case, and with both parts of ``.nii.gz``."""
    return NIFTI[0] if path.name.lower().endswith(NIFTI[0]) else path.suffix.lower()


def stem(path: Path) -> str:
    return path.name[: len(path.name) - len(extension(path))]


def words(name: str) -> list[str]:
    """Runs of letters or of digits, in lower case; camel case is split too."""
    return re.findall(r"\d+|[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def has_word(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words(name))


def numbers(name: str) -> set[str]:
    return set(filter(str.isdigit, words(name)))
