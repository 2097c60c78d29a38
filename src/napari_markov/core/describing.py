"""Reading a public function's descriptions of its options, to check its calls and complete its docstring."""

import inspect
import reprlib
import textwrap
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, ParamSpec, TypeVar, get_origin

from napari_markov.core.blas import single_threaded_blas
from napari_markov.core.options import Option

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def options_of(function: Callable[..., Any]) -> dict[str, tuple[Option, Any]]:
    """Each parameter's description and default, by name."""
    return {
        name: (parameter.annotation.__metadata__[0], parameter.default)
        for name, parameter in inspect.signature(inspect.unwrap(function)).parameters.items()
        if get_origin(parameter.annotation) is Annotated
    }


def described(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Check each call against the descriptions, and put them in place of ``{parameters}`` in the docstring."""
    options, names = options_of(function), list(inspect.signature(function).parameters)

    @wraps(function)
    def checked(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        for name, value in (*zip(names, arguments, strict=False), *keywords.items()):
            if name in options:
                option, default = options[name]
                if value is not default and not option.accepts(value):
                    raise ValueError(f"{name} must be {option.kind()}, got {reprlib.repr(value)}.")
        with single_threaded_blas():
            return function(*arguments, **keywords)

    entries = (
        f"{name} : {option.kind()}\n{textwrap.indent(textwrap.fill(option.help, 112), '    ')}"
        for name, (option, _) in options.items()
    )
    checked.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("{parameters}", "\n".join(entries))
    signature = inspect.signature(function)
    bare = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    vars(checked)["__signature__"] = signature.replace(parameters=bare)  # keeps help() readable
    return checked
