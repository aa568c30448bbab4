"""Name a reduced program's rows and variables in the user's own terms."""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from svmopt.programs.cones import block_of
from svmopt.programs.layout import Reduction
from svmopt.programs.refusals import name_of
from svmopt.proofs.verifier import LINEAR


def variable_names(reduction: Reduction) -> list[str]:
    """Return each variable's name. One that is taken gets #2, #3 and so on."""
    names: dict[str, None] = {}
    for variable, _ in reduction.variables:
        name, copies = variable.name(), 1
        while name in names:
            name = f"{variable.name()}#{(copies := copies + 1)}"
        names[name] = None
    return list(names)


def row_names(program: Any, reduction: Reduction, used: list[bool]) -> list[str | None]:
    """Say where each of the used rows came from, and give None for the others."""
    cones, block = reduction.conic.cones, block_of(reduction.conic.cones)
    owners, names = {}, {}
    for constraint, place in reduction.constraints:
        name = name_of(program, constraint)
        for k, row in enumerate(place.rows.tolist()):
            owners[row] = name
            if used[row]:
                entrywise = cones[block[row]].kind in LINEAR and len(place.rows) == constraint.size
                index = _index(k, constraint.shape) if entrywise else ""
                names[row] = f"{name} at {index}" if index else name
    names = _added_by_cvxpy(reduction, owners, np.flatnonzero(used).tolist()) | names
    return [names[row] if weighted else None for row, weighted in enumerate(used)]


def _added_by_cvxpy(
    reduction: Reduction, owners: dict[int, str], rows: list[int]
) -> dict[int, str]:
    """Describe rows that state a variable's attributes, or an atom's graph and domain.

    An atom's rows are tied to the constraint that holds it by the variables that CVXPY adds.
    """
    data, block = reduction.conic, block_of(reduction.conic.cones)
    holders = {}  # for each of the user's columns: its variable, that one's name, and the entry
    for name, (variable, S) in zip(variable_names(reduction), reduction.variables, strict=True):
        entries = sparse.coo_array(S)
        for k, j in zip(entries.row.tolist(), entries.col.tolist(), strict=True):
            holders[j] = variable, name, name + _index(k, variable.shape)
    A, count = data.A.tocoo(), len(data.cones)
    added = reduction.added[A.col]
    edges = np.ones(added.sum()), (block[A.row[added]], count + A.col[added])
    graph = sparse.coo_array(edges, shape=(count + len(data.c),) * 2)
    group = connected_components(graph, directed=False)[1]
    places = dict.fromkeys(group[count:].tolist(), "the objective")
    places |= {group[block[row]]: name for row, name in owners.items()}
    columns = defaultdict(list)
    for k, j in zip(block[A.row[~added]].tolist(), A.col[~added].tolist(), strict=True):
        columns[k].append(holders[j])

    def described(k: int) -> str:
        if group[k] in places:
            return f"an atom in {places[group[k]]}, with its domain"
        entries = {entry for *_, entry in columns[k]}
        names = dict.fromkeys(name for _, name, _ in columns[k])
        subject = entries.pop() if len(entries) == 1 else ", ".join(names) or "constants"
        attributes = len(names) == 1 and columns[k][0][0].domain
        return (
            f"the attributes of {subject}" if attributes else f"the domain of an atom of {subject}"
        )

    descriptions = {k: described(k) for k in set(block[rows].tolist())}
    return {row: descriptions[block[row]] for row in rows}


def _index(k: int, shape: tuple[int, ...]) -> str:
    """Return the subscript of the kth entry by columns, or nothing if it is the only one."""
    if np.prod(shape) <= 1:
        return ""
    return str([int(i) for i in np.unravel_index(k, shape, order="F")])
