"""An audit's result."""

from dataclasses import dataclass

from svmopt.checks.certificate import Certificate

_EXPLAINED = 3  # failed problems that are printed in full


@dataclass(frozen=True, repr=False)
class Audit:
    """How far a fitted model is from optimal. Print it for an explanation.

    Attributes
    ----------
    certificates : list of Certificate
        One for each problem that the model solves, in its own order.
    names : list of str
        What each problem is, such as a pair of classes.
    """

    certificates: list[Certificate]
    names: list[str]

    @property
    def ok(self) -> bool:
        """Whether every problem is certified: the model is optimal for the data given."""
        return all(self.certificates)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if len(self.certificates) == 1:
            return f"{self.names[0]}: {self.certificates[0]}"
        problems = zip(self.names, self.certificates, strict=True)
        worst = sorted(problems, key=lambda problem: (problem[1].ok, -problem[1].relative_gap))
        shown = [
            f"{name}: {certificate}" for name, certificate in worst[: 1 if self.ok else _EXPLAINED]
        ]
        passed = sum(map(bool, self.certificates))
        return "\n".join([f"{passed} of {len(worst)} problems are certified. The worst:", *shown])
