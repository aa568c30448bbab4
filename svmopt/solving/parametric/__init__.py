"""Many related problems at once: every C, and every row left out.

The checker judges each point of a path, and the gap between neighbours is bounded. Where that fails
the problem is solved afresh, and the step is shortened until the two points join.

A row that is surely beyond its margin changes nothing if it is left out. For each other row, αᵢ is
brought down to 0 along such a path, and the end is certified. The gap bounds ‖w − w*‖, and with it
each score. The best b falls as the scores rise, which bounds b too.
"""

__all__: list[str] = []
