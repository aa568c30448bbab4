"""Axes to draw on, and ways to read what was drawn."""

import numpy as np
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure


def column(layout=None, **kind):
    return Figure(figsize=(3.3, 2.6), layout=layout).add_subplot(**kind)


def entries(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def marked(ax, *labels):
    found = [x.get_offsets() for x in ax.collections if x.get_label() in labels]
    return sorted(np.vstack(found).tolist())


def contour(ax, level):
    sets = [x for x in ax.collections if isinstance(x, ContourSet) and not x.filled]
    pairs = [pair for x in sets for pair in zip(x.levels, x.get_paths(), strict=True)]
    return np.vstack([path.vertices for at, path in pairs if np.isclose(at, level)])
