"""The `napari-markov` command. Heavy imports wait until a subcommand runs, so that help is quick."""

import atexit
import gc
from pathlib import Path
from typing import Annotated

import typer

from napari_markov.api.classify import CLASSIFY
from napari_markov.api.denoise import DENOISE
from napari_markov.api.echoes import FIELDMAP
from napari_markov.api.restore import RESTORE
from napari_markov.api.segment import SEGMENT
from napari_markov.api.unwrap import UNWRAP
from napari_markov.cli.command import add_method
from napari_markov.cli.sampling import add_sample

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Markov random field methods for MRI and SAR images."""
    atexit.register(gc.freeze)  # Numba leaves so many objects that collecting them on the way out takes 0.15 s


add_method(app, UNWRAP)
add_method(app, FIELDMAP, of_echoes=True)
add_method(app, DENOISE)
add_method(app, SEGMENT)
add_method(app, CLASSIFY)
add_method(app, RESTORE)
add_sample(app)


@app.command()
def demo(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Open no viewer: run every job and save its results here."),
    ] = None,
) -> None:
    """Open napari on a sample with its widget ready. With no display, save results in ./napari-markov-demo."""
    from napari_markov.demo import has_display, open_viewer, save_results

    if output is None and has_display():
        open_viewer()
        return
    folder = output or Path("napari-markov-demo")
    typer.echo("Running the samples. The first run after an install also compiles, for about a minute.", err=True)
    try:
        paths = save_results(folder)
    except OSError as error:
        typer.echo(f"Cannot save in {folder}: {error.strerror}.", err=True)
        raise typer.Exit(1) from None
    for path in paths:
        typer.echo(path)
