"""Find the label column by its name, where no flag gives it."""

from svmopt.base.errors import InputError
from svmopt.io.cells import Row
from svmopt.io.choice import Choice
from svmopt.io.classes import labels_named, value_of
from svmopt.io.columns import chosen, items, layout, spelt, title
from svmopt.io.dataset import is_numeric

_TARGET_NAMES = {"target", "targets"}
_NAMES = {"class", "classes", "label", "labels", *_TARGET_NAMES}


def is_label_name(name: str) -> bool:
    """Say whether a column is named as labels are. The name may begin a commented header."""
    return _bare(name) in _NAMES


def _bare(name: str) -> str:
    return name.casefold().removeprefix("#").strip()


def with_label(choice: Choice, names: list[str], rows: list[Row]) -> tuple[Choice, list[str]]:
    """Return the choice with a column that is named as the label, and remarks on that."""
    if choice.label is not None:
        return choice, []
    if not names:
        return choice, _on_other_candidate(choice, names, rows)
    numbers = range(1, len(names) + 1)
    unignored = chosen(choice._replace(features=()), names, numbers)
    features = chosen(choice, names, numbers) & bool(choice.features)
    named = [
        k for k, x in enumerate(names) if is_label_name(x) and unignored[k] and not features[k]
    ]
    if not choice.has_label:
        return choice, [] if choice.features else [_is_feature(names, k) for k in named]
    last, _ = layout(choice._replace(features=()), names, len(names))
    assert last is not None
    if not named:
        return choice, _on_other_candidate(choice, names, rows)
    if last in named:
        return choice, []
    if choice.role == "targets":  # a regression may well have a class among its features
        if not (targets := [k for k in named if _bare(names[k]) in _TARGET_NAMES]):
            return choice, [_is_feature(names, k) for k in named]
        named = targets
    if len(named) > 1:
        titles = " and ".join(title(names, k) for k in named)
        raise InputError(f"{titles} are each named like the label; choose one with --label")
    (k,) = named
    if not features[last] and _could_be(choice, rows, last) and not _could_be(choice, rows, k):
        return choice, [_is_feature(names, k)]
    remark = f"Took {title(names, k)} for the label, by its name; --label names another."
    return choice._replace(label=str(k + 1)), [remark]


def _on_other_candidate(choice: Choice, names: list[str], rows: list[Row]) -> list[str]:
    """Return a note if the last column is the label, though a feature looks more like one."""
    if choice.features or not choice.has_label:
        return []
    last, kept = layout(choice, names, len(rows[0].cells))
    assert last is not None
    bare = list(map(_bare, names))
    if bare and bare[last] == "y":
        return []
    for k, name in enumerate(bare):
        is_coordinate = k > 0 and bare[k - 1] == "x"
        if name == "y" and kept[k] and not is_coordinate and _could_be(choice, rows, k):
            return [_is_feature(names, k)]
    if choice.role == "classes" and kept[0] and _are_signs(rows, 0) and not _are_signs(rows, last):
        return [_is_feature(names, 0)]
    return []


def _are_signs(rows: list[Row], k: int) -> bool:
    return set(map(value_of, {cells[k] for _, cells in rows})) == {-1, 1}


def _is_feature(names: list[str], k: int) -> str:
    flag = f"--label {spelt(names, [k + 1])}"
    return f"Note: {title(names, k)} is taken as a feature; if it holds the labels, add {flag}."


def _could_be(choice: Choice, rows: list[Row], k: int) -> bool:
    """Say whether a column has the values that the problem needs of its labels."""
    distinct = list({cells[k] for _, cells in rows})
    if choice.classes:
        return all(labels_named(word, distinct) for word in items(choice.classes, distinct))
    if choice.role == "targets":
        return all(map(is_numeric, distinct))
    values = set(map(value_of, distinct))
    classes = len(distinct if None in values else values)
    return classes == 2 or (choice.many_classes and classes > 2)
