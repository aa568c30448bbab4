"""Run the examples in the README and the docs, and compare what they print with the page.

A page's examples share their names and their folder. A block after the words "as `name.ext`:" is
saved as that file. A `text` or `math` block after a Python block is what it prints, and a `console`
block holds commands with their output. A line of just … stands for any lines.
"""

import re
import shlex
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"(?:as\s`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```\n(?:\n```(?:text|math)\n(.*?)^```)?",
    re.DOTALL | re.MULTILINE,
)
COMMAND = re.compile(r"^\$ svmopt (.*)\n((?:[^$].*\n|\n)*)", re.MULTILINE)


def steady(text):
    """Drop what differs between machines: errors of rounding, last digits, and seconds."""
    text = re.sub(r"\d\.\de(-0[6-9]|-[1-9]\d|\+00)\b(?<![1-9]\.\de\+00)", "tiny", text)
    text = re.sub(r"\d+\.\d{7,}", lambda number: f"{float(number[0]):.6g}", text)
    text = re.sub(r"\d+\.\d\d +(yes|NO)$", r"\1", text, flags=re.MULTILINE)
    return re.sub(" +", " ", text)


def assert_shows(shown, printed):
    pattern = re.sub(r"(?m)^…\\\n", r"(?:.*\\n)*", re.escape(steady(shown)))
    assert re.fullmatch(pattern, steady(printed)), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, svmopt_command, monkeypatch, capsys, request):
    if page.name == "tutorial.md":
        request.getfixturevalue("short_searches")
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path.cwd())])
    names = {"__name__": "__main__"}
    for file, language, code, shown in BLOCK.findall(page.read_text(encoding="utf-8")):
        if file:
            Path(file).write_text(code, encoding="utf-8")
        elif language == "python":
            if "skl2onnx" in code:
                request.getfixturevalue("skl2onnx")
            exec(compile(code, str(page), "exec"), names)
            assert_shows(shown or "…\n", capsys.readouterr().out)
        elif language == "console":
            for command, output in COMMAND.findall(code):
                assert_shows(output, svmopt_command(*shlex.split(command)).output)
    pyplot.close("all")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for name, anchor in re.findall(r"\]\((?!http)([^)#\s]+\.\w+|(?=#))(?:#([\w-]+))?\)", text):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
