"""The one rule for when an answer is not worth handing on to another method."""

from svmopt.checks.certificate import cause
from svmopt.solvers.run import Answer

_WIDENED = 8  # the most allowances in the gap of a point whose margins `checked` has widened
_CLOSE = 1e-6  # the default tol of a fit; above it, even a gain within rounding is worth a try


def is_final(answer: Answer) -> bool:
    """Say whether the answer is certified, or rounding is all that is wrong with it."""
    certificate = answer.certificate
    if certificate is None or (rounding := cause(certificate, "rounding")) is None:
        return answer.ok
    if rounding.size > certificate.tol and answer.shortfall <= min(
        _WIDENED * rounding.size, _CLOSE
    ):
        return True
    return answer.ok or answer.shortfall <= 2 * rounding.size < 1


def is_settled(answer: Answer) -> bool:
    """Say whether the answer is final, and also near enough to forgo a second attempt."""
    return answer.ok or (is_final(answer) and answer.shortfall < _CLOSE)
