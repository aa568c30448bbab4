"""Small HTML tables, which is how a result shows in a notebook. Every text is escaped."""

from collections.abc import Iterable, Sequence
from html import escape

# These keep MathJax from typesetting what stands between two dollar signs.
_OPENING = '<div class="tex2jax_ignore mathjax_ignore">'
_LEFT = 'style="text-align: left"'


def html_table(
    title: str,
    rows: Iterable[Sequence[str]],
    notes: Iterable[str] = (),
    header: Sequence[str] = (),
) -> str:
    """Return a title, a table whose rows begin with their names, and a paragraph for each note."""
    lines = [_cells("th", header)] if header else []
    lines += [_cells("th", row[:1]) + _cells("td", row[1:]) for row in rows]
    table = "".join(f"<tr>{line}</tr>" for line in lines)
    parts = [f"<p><strong>{escape(title)}</strong></p>", table and f"<table>{table}</table>"]
    parts += [f"<p>{escape(note)}</p>" for note in notes]
    return f"{_OPENING}{''.join(parts)}</div>"


def _cells(tag: str, texts: Sequence[str]) -> str:
    return "".join(f"<{tag} {_LEFT}>{escape(text)}</{tag}>" for text in texts)
