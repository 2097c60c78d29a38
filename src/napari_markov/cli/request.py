"""What a subcommand was asked to do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from napari_markov.api.method import Method
from napari_markov.files.reading import checked_layout


@dataclass(frozen=True)
class Request:
    method: Method
    options: Mapping[str, Any]  # those given; for an array, a list of files or one pattern
    extras: list[str]
    overwrite: bool
    width: int | None
    dtype: str | None
    on_cluster: bool = False

    @property
    def lazy(self) -> bool | None:
        """As `read` takes it."""
        return (self.on_cluster or None) if self.method.takes_chunks else False

    def __post_init__(self) -> None:
        if (self.width is None) != (self.dtype is None):
            raise ValueError("--width and --dtype go together: give both for a file with no header.")
        if self.width is not None and self.dtype is not None:
            checked_layout(self.width, self.dtype)
