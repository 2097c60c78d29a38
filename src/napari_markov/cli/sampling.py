"""The subcommand `sample`, which has no input file."""

from pathlib import Path
from typing import Any

import typer

from napari_markov.api.sample import sample
from napari_markov.cli.command import OVERWRITE, flags_of, parameter, register, values_of


def add_sample(app: typer.Typer) -> None:
    def command(shape: str, output: Path, overwrite: bool, **typed: Any) -> None:
        from napari_markov.files.targets import check_writable
        from napari_markov.files.writing import write

        lengths = [int(text) if text.isdecimal() else text for text in shape.replace("x", ",").split(",")]
        check_writable(output, overwrite)
        image = sample(lengths, **values_of(sample, typed))  # type: ignore[arg-type]
        write(output, image.reshape(1, -1) if image.ndim == 1 else image, overwrite=overwrite)
        typer.echo(output)

    parameters = [
        parameter("shape", str, typer.Argument(metavar="SHAPE", help="Such as 256,256 or 64,64,64."), ...),
        parameter("output", Path, typer.Option("--output", "-o", metavar="FILE", help="A .tif, .nii or .npy."), ...),
        *flags_of(sample, without="start"),
        OVERWRITE,
    ]
    register(app, sample, command, parameters)
