from pathlib import Path

import figures
import pytest

RIGHT = {
    "six_points": {"w": [1 / 3, 1 / 3], "b": 0, "objective": 1 / 9},
    "new_point": {"sides": [1, -1]},
    "widest_band": {
        "w": [0.1669538432, -1.0013918383],
        "b": 2.4126517924,
        "objective": 0.5153295998,
        "support": [1, 45, 50],
    },
    "wide_blobs": {"objective": 16313.09034},
    "soft_margin": {
        "w": [0.5511489701, -1.6761707838],
        "b": 3.4937058666,
        "objective": 6.4433431582,
    },
    "softer_margin": {
        "w": [0.4369262867, -1.1650935270],
        "b": 2.5506302454,
        "objective": 2.0027933231,
    },
    "circles_linear": {"objective": 99.8227219551, "interval": [-0.3679067318, 0.7996255502]},
    "circles_lifted": {"objective": 16.7286162953},
    "circles_gaussian": {"objective": 4.4690469956, "b": -1.0152597478},
    "many_lines": {"accuracy": 1},
    "margin_scaling": {"functional over c": [1] * 12, "spread": 0},
    "convergence": {"objective": 6.4433431582},
    "smo_step": {"unclipped": [2, 3, -1], "clipped": [2, 2, 0]},
    "crossing_hulls": {"apart": 0},
}


def test_every_figure_is_drawn_with_the_right_numbers(tmp_path):
    numbers = figures.draw(tmp_path, ["png"], dpi=30)
    assert len(list(tmp_path.glob("*.png"))) == len(figures.FIGURES)
    for name, right in RIGHT.items():
        for key, value in right.items():
            assert numbers[name][key] == pytest.approx(value, rel=1e-8, abs=1e-8), (name, key)
    assert numbers["two_bands"]["distances"] == pytest.approx([0.5027, 0.5257], abs=5e-5)
    assert numbers["accuracy_over_C"]["worst"] < 1e-8


def test_the_gallery_shows_every_figure_over_its_caption():
    page = (Path(__file__).parents[2] / "docs" / "gallery.md").read_text(encoding="utf-8")
    for make in figures.FIGURES:
        assert f"(figures/{make.__name__}.png)<br>{make.__doc__}" in page
