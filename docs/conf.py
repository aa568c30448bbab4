"""How Sphinx makes a site of these pages."""

import importlib
from typing import Any

from docutils import nodes
from sphinx.util import logging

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
mathjax3_config = {"chtml": {"scale": 0.9}}  # so that the longest duals fit the column

default_role = "code"
autodoc_typehints = "none"  # the docstrings give the types in words
autosummary_ignore_module_all, autosummary_imported_members = False, True
# Plain lists keep a line of several names together, and the underscore that ends a name.
napoleon_use_param, napoleon_use_rtype = False, False
napoleon_custom_sections = [("Attributes", "params_style")]


def _unwrap(_: Any, page: nodes.document) -> None:
    """Leave a formula that has its own environment as it stands."""
    for formula in page.findall(nodes.math_block):
        formula["nowrap"] = formula["no-wrap"] = formula.astext().startswith(r"\begin{align*}")


def _report_missing(_: Any, env: Any) -> None:
    """Warn of each public name that the reference lacks."""
    described = env.domains.python_domain.objects
    for module in ["svmopt", *(f"svmopt.{name}" for name in svmopt._SUBPACKAGES)]:
        for name in importlib.import_module(module).__all__:
            if f"{module}.{name}" not in described:
                logging.getLogger(__name__).warning("the reference lacks %s.%s", module, name)


def setup(app: Any) -> None:
    """Register those hooks."""
    app.connect("doctree-read", _unwrap)
    app.connect("env-check-consistency", _report_missing)
