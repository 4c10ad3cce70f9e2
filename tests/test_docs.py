"""The manual's Python samples run, and every public name has a numpydoc docstring."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import stumpwise

ROOT = Path(__file__).parents[1]
SAMPLE = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PARAMETERS = re.compile(r"^Parameters\n-+\n(.*?)(?=^\w+\n-+$|\Z)", re.MULTILINE | re.DOTALL)
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def script_of(text):
    """Return a page's samples as one script, with each line at its number in the page."""
    script = ""
    for sample in SAMPLE.finditer(text):
        script += "\n" * (text.count("\n", 0, sample.start(1)) - script.count("\n")) + sample[1]
    return script


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "```python" in text])
def test_a_pages_samples_run_in_order(page, tmp_path):
    text = PAGES[page]
    assert len(SAMPLE.findall(text)) == text.count("```python"), "a sample is indented or unclosed"
    (tmp_path / "page.py").write_text(script_of(text), encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "page.py"],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "Agg", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert "ConvergenceWarning" not in done.stderr


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\((docs/[\w-]+\.md)", PAGES["README.md"]))
    assert linked == PAGES.keys() - {"README.md"}


def public_callables():
    """Return the exported classes and functions, and each of our own methods once, by name."""
    names = {}
    for module in (stumpwise, stumpwise.plot, stumpwise.dask):
        for name in module.__all__:
            exported = getattr(module, name)
            if callable(exported):
                names[exported] = f"{module.__name__}.{name}"
            if inspect.isclass(exported):
                for key, method in inspect.getmembers(exported, inspect.isfunction):
                    if not key.startswith("_") and method.__module__.startswith("stumpwise."):
                        names.setdefault(method, f"{name}.{key}")
    return [pytest.param(entry, id=name) for entry, name in names.items()]


@pytest.mark.parametrize("entry", public_callables())
def test_a_docstring_names_exactly_its_parameters(entry):
    assert entry.__doc__
    section = PARAMETERS.search(inspect.cleandoc(entry.__doc__))
    headings = re.findall(r"^\w+(?:, \w+)*", section[1] if section else "", re.MULTILINE)
    documented = [name for heading in headings for name in heading.split(", ")]
    assert sorted(documented) == sorted(inspect.signature(entry).parameters.keys() - {"self"})
