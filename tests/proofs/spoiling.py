"""Change a proof file in one place, and check it under a new checksum."""

import copy
import functools
import itertools
import json

from svmopt.proofs import verifier


def places(value, path=()):
    """Yield the path to every entry, at any depth."""
    if path:
        yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def spoiled(original, spoils):
    """Yield (path, spoil, file) with each entry in turn replaced by each spoil, or dropped."""
    for (*path, last), how in itertools.product(places(original), spoils):
        file = copy.deepcopy(original)
        holder = functools.reduce(lambda part, key: part[key], path, file)
        if how == "drop":
            del holder[last]
        else:
            holder[last] = how
        if file != original:
            yield (*path, last), how, file


def resealed(file):
    return verifier.check(json.dumps(file | {"sha256": verifier.digest(file)}).encode())
