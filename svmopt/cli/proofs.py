"""``svmopt prove`` and ``svmopt verify``."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from svmopt.base.errors import NotConvergedWarning
from svmopt.cli.options import ProblemOptions
from svmopt.cli.output import Output
from svmopt.io.files import listed
from svmopt.proofs.claims import text
from svmopt.proofs.proof import Proof, is_finished, recording, set_aside_in, verify


def run_prove(
    output: Output, options: ProblemOptions, save: Path | None, time_limit: float
) -> None:
    """Prove a data file's optimum."""
    from svmopt.cli.posing import check_outputs, inputs_of, pose
    from svmopt.proofs.prover import prove

    check_outputs([save], inputs_of(options))
    posed = pose(output, options)
    with warnings.catch_warnings(action="ignore", category=NotConvergedWarning):  # it is printed
        proof = prove(posed.problem, time_limit=time_limit)
    _report(output, proof)
    if save:
        recording(proof, posed.settings["set_aside"]).save(save)
        output.say(f"Saved to {save}.")
    output.separable = proof.kind not in ("witness", "infeasible")


def run_verify(output: Output, path: Path) -> None:
    """Check a proof file."""
    proof = verify(path)
    _report(output, proof)
    output.facts["set_aside"] = record = set_aside_in(proof)
    if record:
        parts = [f"the columns {listed(record['columns'])}"] * bool(record["columns"])
        parts += [f"{record['rows']} rows labelled {listed(record['classes'])}"] * bool(
            record["rows"]
        )
        output.say(f"Set aside, as the file says but does not prove: {'; '.join(parts)}.")


def _report(output: Output, proof: Proof) -> None:
    output.say(str(proof))
    output.ok = is_finished(proof)
    output.facts |= {"exact": proof.exact, "kind": proof.kind}
    for name in ("objective", "alpha", "w", "b_interval", "witness"):  # as the file writes them
        output.facts[name] = getattr(proof, name) and _written(getattr(proof, name))
    for name in ("alpha_unique", "support", "undecided"):
        output.facts[name] = getattr(proof, name)
    output.facts["values"] = proof.values and {k: _written(x) for k, x in proof.values.items()}


def _written(numbers: Any) -> Any:
    """Write a fraction or infinity, or nested lists of them."""
    if np.ndim(numbers):
        return list(map(_written, numbers))
    return str(numbers) if isinstance(numbers, float) else text(numbers)
