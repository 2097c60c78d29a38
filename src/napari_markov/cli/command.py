"""A method as a subcommand. Its options come from the function's own descriptions."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_markov.api.method import Method
from napari_markov.core.describing import options_of
from napari_markov.core.options import Callback, Choice, Option, Painting, Picture, Pictures, Switch

_PAIRING = (
    "Each FILE option takes one file for all inputs, is repeated once for each input, or takes a pattern in quotes, "
    "such as 'coherence/*.tif', whose files are paired with the inputs by the dates or words in their names."
)
_ECHOES = (
    "The inputs are one scan: a file for each echo, one file of all, a phase difference, or a DICOM folder. Magnitudes "
    "may be among them. Echo times come from the sidecars. The field is known only up to multiples of one over the "
    "echo spacing, and the one whose median is nearest zero is saved, with a BIDS sidecar."
)
_OUTPUT = "A file (.tif, .nii, .nii.gz, .npy, .zarr, or ENVI's .img), or a folder, where inputs keep their formats."
_SCHEDULER = "A Dask scheduler, such as tcp://host:8786. Its workers must have this package, and see the inputs."
_WIDTH = "Pixels in a row, for an input with no header."
_CONNECT_SECONDS = 10
_DTYPE = "The type of such an input, such as float32 or complex64; '>f4' and '>c8' are big-endian."


def parameter(name: str, kind: Any, info: Any, default: Any = None) -> inspect.Parameter:
    default = inspect.Parameter.empty if default is ... else default
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info])


OVERWRITE = parameter("overwrite", bool, typer.Option("--overwrite", help="Replace outputs that exist."), False)


def add_method(app: typer.Typer, method: Method, of_echoes: bool = False) -> None:
    """The inputs are a batch, or else the echoes of one scan."""
    source, (described, _) = next(iter(options_of(method.function).items()))
    also = "More outputs, beside the main one and separated by commas. " + " ".join(
        f"{extra.title}: {extra.help}" for extra in method.extras
    )

    def command(
        inputs: list[Path],
        output: str,
        overwrite: bool,
        width: int | None,
        dtype: str | None,
        also: Any = None,
        scheduler: str | None = None,
        **typed: Any,
    ) -> None:
        from napari_markov.cli.batch import run_batch
        from napari_markov.cli.fieldmap import run_fieldmap
        from napari_markov.cli.request import Request

        request = Request(
            method,
            values_of(method.function, typed),
            _extras(method, also or []),
            overwrite,
            width,
            dtype,
            scheduler is not None,
        )
        with _cluster(scheduler):
            failures = (run_fieldmap if of_echoes else run_batch)(request, inputs, output)
        if failures and len(inputs) > 1 and not of_echoes:
            typer.echo(f"{failures} of {len(inputs)} inputs failed.", err=True)
        raise typer.Exit(1 if failures else 0)

    parameters = [
        parameter("inputs", list[Path], typer.Argument(metavar="INPUT...", help=described.help, readable=False), ...),
        parameter("output", str, typer.Option("--output", "-o", metavar="PATH", help=_OUTPUT), ...),
        *flags_of(method.function, without=source),
        *[parameter("also", list[str] | None, typer.Option(metavar="NAMES", help=also))] * bool(method.extras),
        OVERWRITE,
        *[parameter("scheduler", str | None, typer.Option(metavar="ADDRESS", help=_SCHEDULER))] * method.takes_chunks,
        parameter("width", int | None, typer.Option(metavar="N", help=_WIDTH)),
        parameter("dtype", str | None, typer.Option(metavar="TYPE", help=_DTYPE)),
    ]
    name, epilog = (method.main.title, _ECHOES) if of_echoes else (method.function.__name__, _PAIRING)
    register(app, method.function, command, parameters, epilog, name)


def _cluster(address: str | None) -> AbstractContextManager[object]:
    if address is None:
        return nullcontext()
    from distributed import Client

    try:
        client: AbstractContextManager[object] = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ValueError(f"--scheduler {address} does not answer as a Dask scheduler: {error}.") from error
    return client


def register(
    app: typer.Typer,
    function: Callable[..., Any],
    command: Callable[..., None],
    parameters: list[inspect.Parameter],
    epilog: str = "",
    name: str | None = None,
) -> None:
    """By default under the function's name. A fault in the request is one sentence, and status 2."""

    def guarded(**typed: Any) -> None:
        try:
            command(**typed)
        except ValueError as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(2) from None

    vars(guarded)["__signature__"] = inspect.Signature(parameters)
    guarded.__annotations__ = {each.name: each.annotation for each in parameters}
    app.command(name or function.__name__, help=(function.__doc__ or "").partition("\n")[0], epilog=epilog)(guarded)


def flags_of(function: Callable[..., Any], without: str) -> list[inspect.Parameter]:
    options = options_of(function).items()
    return [_option(name, *entry) for name, entry in options if name != without and not isinstance(entry[0], Callback)]


def values_of(function: Callable[..., Any], typed: Mapping[str, Any]) -> dict[str, Any]:
    """Of the flags that were given."""
    options = options_of(function)
    return {name: _value(name, options[name][0], text) for name, text in typed.items() if text is not None}


def _option(name: str, option: Option, default: Any) -> inspect.Parameter:
    """Unset, it is None here, so that the function's own default applies."""
    flag = "--" + name.replace("_", "-")
    if isinstance(option, Picture | Pictures | Painting):
        text = option.help + " Repeat it for each." * isinstance(option, Pictures)
        return parameter(name, list[str] | None, typer.Option(flag, metavar="FILE", help=text), default and ...)
    text = option.help + ("" if default in (None, inspect.Parameter.empty) else f"  [default: {default}]")
    if isinstance(option, Switch):
        return parameter(name, bool | None, typer.Option(f"{flag}/--no-{flag[2:]}", help=text, show_default=False))
    metavar = "|".join(option.choices) if isinstance(option, Choice) else option.metavar
    return parameter(name, str | None, typer.Option(flag, metavar=metavar, help=text))


def _value(name: str, option: Option, given: Any) -> Any:
    return option.parse(f"--{name.replace('_', '-')}", given) if isinstance(given, str) else given


def _extras(method: Method, given: list[str]) -> list[str]:
    names, known = (
        [name.strip() for text in given for name in text.split(",")],
        [extra.title for extra in method.extras],
    )
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"--also takes {', '.join(known)}; got {unknown[0]!r}.")
    return [name for name in known if name in names]
