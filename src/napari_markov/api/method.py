"""What the widget and the command share of a method, beyond its options: its outputs, and what a file settles."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast

from napari_markov.core.describing import options_of
from napari_markov.files.scan import Header

AS_INPUT = "the input's"


@dataclass(frozen=True)
class Output:
    title: str  # in the names of layers and files
    attribute: str  # of the result
    help: str = ""
    units: str | None = None
    labels: bool = False
    beneath: bool = False  # its layer goes below the main one, which it would hide
    table: bool = False  # not an image, but the sizes of the result's classes
    needs: str | None = None  # an option without which there is no such output; a header may hold it
    first_axis: str = "stack"  # the name of one that it has and its source lacks

    def header(self, source: Header) -> Header:
        header = source.for_result(source.units if self.units == AS_INPUT else self.units)
        if self.first_axis == "class" and hasattr(header.grid, "bands"):  # its bands are not the source's
            return replace(header, grid=replace(cast(Any, header.grid), bands=[]))
        return header


PROBABILITIES = Output("probabilities", "probabilities", "One image for each class.", beneath=True, first_axis="class")
SIZES = Output("sizes", "classes", "Each class's area or volume, as CSV.", table=True)


@dataclass(frozen=True)
class Method:
    function: Callable[..., Any]  # its result has a one-line `summary()`
    main: Output
    extras: tuple[Output, ...]
    refuses: Mapping[str, str] = field(default_factory=dict)  # roles that its source may not have, and why
    takes_chunks: bool = False  # whether a lazy image gives a lazy result

    def outputs(self, extras: Collection[str]) -> list[Output]:
        return [self.main, *(extra for extra in self.extras if extra.title in extras)]

    def arguments(self, given: Mapping[str, Any], header: Header, extras: Collection[str]) -> dict[str, Any]:
        """Those given, and then what the source's file says."""
        if header.role in self.refuses:
            raise ValueError(f"The image {self.refuses[header.role]}.")
        known = {name: value for name, value in header.arguments().items() if name in options_of(self.function)}
        if "channel_axis" in options_of(self.function):
            known |= {"channel_axis": 0} if header.axes and header.axes[0] else {}
            if header.grid and header.grid.placement:  # a raster's pixels may be oblong
                known.setdefault("spacing", tuple(map(abs, header.grid.placement.scale)))
        if "axes" in given:
            known.pop("spacing", None)  # it is of the file's own axes
        arguments = {**given, **{name: value for name, value in known.items() if name not in given}}
        if "echo_times" in options_of(self.function):
            _settle_echoes(arguments, header)
        for output in self.outputs(extras):
            if output.needs and arguments.setdefault(output.needs, getattr(header, output.needs)) is None:
                raise ValueError(f"{output.title} needs {output.needs}, which the file does not give: set it.")
        return arguments


def _settle_echoes(arguments: dict[str, Any], header: Header) -> None:
    if len(header.echo_times) > 1:
        arguments.setdefault("echo_times", header.echo_times)
    if header.is_difference or (header.axes and not header.axes[0]):
        arguments.setdefault("echo_axis", None)
    in_hertz = str(header.units).lower() == "hz"
    if "echo_times" not in arguments and in_hertz:
        raise ValueError("The image is a field map in Hz already, with no echo times: give its two, or just unwrap it.")
    if "echo_times" not in arguments:
        known = f"only {header.echo_times[0]:g} ms" if header.echo_times else "none"
        raise ValueError(
            f"A field map needs two or more echo times, and the files give {known}: add the other echoes, or give the "
            "echo times in milliseconds."
        )
    times = arguments["echo_times"]
    if in_hertz and len(set(times)) == 2:
        arguments.setdefault("period", 1000 / (max(times) - min(times)))
