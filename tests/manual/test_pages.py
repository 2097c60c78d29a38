import glob
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
import typer
from napari.components import ViewerModel
from npe2 import PluginManager
from scipy import ndimage
from typer.testing import CliRunner

import napari_markov as nm
from napari_markov.cli import app
from napari_markov.cli.command import add_method

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ARCHITECTURE = ROOT / "docs/architecture.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


COMMANDS = [
    line
    for page in PAGES
    for line in "".join(blocks(page, "sh")).splitlines()
    if line.startswith("napari-markov") and "--scheduler" not in line
]


def name_of(page):
    return page.name


def run_python(code, **names):
    scope = {"np": np, "nm": nm, "__name__": __name__} | names
    for block in code:
        exec(compile(block, "<manual>", "exec", dont_inherit=True), scope)
    return scope


def expanded(line):
    """As a shell would: a pattern in quotes stays as it is."""
    for word in shlex.split(line, posix=False):
        yield from [word.strip("'")] if word.startswith("'") or "*" not in word else sorted(glob.glob(word))  # noqa: PTH207


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python") and p != ARCHITECTURE], ids=name_of)
def test_python_examples_run_and_save_what_they_say(page, in_study):
    PluginManager.instance().discover()
    code = blocks(page, "python")
    scope = run_python(code, viewer=ViewerModel())
    assert (scope.get("result") or scope["tissues"]).summary()
    for name in re.findall(r'nm\.write\("(.*?)"', "".join(code)):
        assert np.isfinite(nm.read(name).data).any()


@pytest.mark.parametrize("line", COMMANDS)
def test_shell_examples_succeed(line, in_study):
    _, *words = expanded(line)
    outcome = CliRunner().invoke(app, words)
    assert outcome.exit_code == 0, outcome.output
    assert Path(words[words.index("-o") + 1]).exists()


def test_the_added_method_works_as_a_command(in_study):
    own = typer.Typer()
    add_method(own, run_python(blocks(ARCHITECTURE, "python")[:1])["BLUR"])
    assert CliRunner().invoke(own, ["vv.tif", "--sigma", "4", "-o", "out.tif"]).exit_code == 0
    expected = ndimage.gaussian_filter(nm.read("vv.tif").data, 4, truncate=2.5)
    np.testing.assert_allclose(nm.read("out.tif").data, expected, atol=1e-4)


def test_the_added_method_works_as_a_widget(request, rng):
    pytest.importorskip("qtpy.QtWidgets", exc_type=ImportError)
    qtbot, viewer, scope = request.getfixturevalue("qtbot"), ViewerModel(), run_python(blocks(ARCHITECTURE, "python"))
    image = viewer.add_image(rng.random((20, 30))).data
    qtbot.addWidget(widget := scope["BlurWidget"](viewer))
    widget.run_button.click()
    qtbot.waitUntil(widget.run_button.isEnabled, timeout=60_000)
    np.testing.assert_array_equal(viewer.layers[-1].data, scope["blur"](image).image)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_tables_of_options_are_current_and_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    assert runpy.run_path(str(ROOT / "docs/make_options.py"))["with_tables"](text) == text
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
