"""The variants in derivations/variants are certified from their CVXPY statements alone."""

from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
import variants
from bench.claims import TIGHT, status_of
from variants import NAMES, SIZES, program_of

from svmopt import certify


@pytest.fixture(params=NAMES)
def program(request):
    program = program_of(request.param)
    status_of(program, {"solver": cp.CLARABEL, **TIGHT})
    return program


def multipliers(program):
    return [each for constraint in program.constraints for each in constraint.dual_variables]


def state(program):
    leaves = program.variables() + program.parameters() + multipliers(program)
    values = [np.array(leaf.value).tolist() for leaf in leaves]
    return str(program), program.status, program.value, program.solver_stats, values


def test_clarabels_answer_is_certified_and_left_unchanged(program):
    before, certificate = state(program), certify(program, 1e-6)
    assert certificate.ok, certificate.failures
    assert certificate.primal == pytest.approx(program.value, rel=1e-6)
    assert state(program) == before


def test_a_spoiled_value_or_multiplier_fails(program):
    for leaf in program.variables() + multipliers(program):
        right = leaf.value
        leaf.save_value(1.1 * right + 0.1)
        assert not certify(program).ok, leaf
        leaf.save_value(right)


def test_every_file_is_listed():
    assert {path.stem for path in Path(variants.__file__).parent.glob("[!_]*.py")} == set(NAMES)


def test_each_program_is_new_and_has_its_own_sizes():
    large, usual = program_of("soft_margin", n=50), program_of("soft_margin")
    assert large.var_dict["xi"].shape == (50,)
    assert usual.var_dict["xi"].shape == (SIZES["n"],)
    assert not {leaf.id for leaf in large.variables()} & {leaf.id for leaf in usual.variables()}
    assert len(set(SIZES.values())) == len(SIZES)
