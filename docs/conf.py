"""How Sphinx makes a site of these pages."""

from typing import Any

from docutils import nodes

import svmopt

project, release = "svmopt", svmopt.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx-mathjax-offline",
]
exclude_patterns, templates_path = ["_site", "_templates"], ["_templates"]
html_theme, html_title, html_show_copyright = "furo", "svmopt", False

myst_fence_as_directive = ["math"]  # as GitHub reads it
myst_heading_anchors = 3

default_role = "code"
autodoc_typehints = "none"  # the docstrings give the types in words
autosummary_ignore_module_all = False
napoleon_use_ivar, napoleon_use_rtype = True, False


def _unwrap(_: Any, page: nodes.document) -> None:
    """Leave a formula that has its own environment as it stands."""
    for formula in page.findall(nodes.math_block):
        formula["nowrap"] = formula["no-wrap"] = formula.astext().startswith(r"\begin{align*}")


def setup(app: Any) -> None:
    """Register that hook."""
    app.connect("doctree-read", _unwrap)
