"""Rewrite the manual's tables of options from the functions' own descriptions."""

import inspect
import re
from pathlib import Path

import napari_markov as nm
from napari_markov.core.describing import options_of
from napari_markov.core.options import Choice

_TABLE = re.compile(r"(<!-- options of (\w+) -->\n).*?(<!-- end -->)", re.S)
_SHARED = ("workers", "progress")  # scripting.md has them


def table(function):
    rows = ["| Option | Default | Meaning |", "|---|---|---|"]
    for name, (option, default) in options_of(function).items():
        shown = "" if default is None else "required" if default is inspect.Parameter.empty else f"`{default!r}`"
        choices = option.choices if isinstance(option, Choice) else ()
        listed = f" One of {', '.join(map(repr, choices))}." * any(repr(each) not in option.help for each in choices)
        rows += [f"| `{name}` | {shown} | {option.help}{listed} |"] * (name not in _SHARED)
    return "\n".join(rows)


def with_tables(text):
    return _TABLE.sub(lambda match: f"{match[1]}\n{table(getattr(nm, match[2]))}\n\n{match[3]}", text)


if __name__ == "__main__":
    for page in Path(__file__).parent.glob("*.md"):
        page.write_text(with_tables(page.read_text("utf-8")), "utf-8")
