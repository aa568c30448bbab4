"""Run scikit-learn's installed SVM tests on svmopt's estimators, and trace each failure.

    python scripts/dropin.py [pytest's options]

It fails if too few pass, or if a failure has no cause in `CAUSES`.
"""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import sklearn
from sklearn import svm

from svmopt import estimators

LEAST = 250  # passes, of the 308 tests of scikit-learn 1.9
PAGE = Path(__file__).parents[1] / "docs" / "estimators.md"
WORDING, PRIVATE = "a message's wording", "a private name"

# The cause, which is one of those two or the first cell of a row of the page's table; the tests;
# and what their failure must say, so that a known test cannot fail for a new reason unseen.
CAUSES = [
    ("a negative weight", "negative_weight.*", "a weight must be finite and not negative"),
    ("the linear models' intercept", ".*liblinear_intercept_handling", "intercept_, 0, decimal"),
    ("the linear models' intercept", "l1_min_c", r"\(np.asarray\(clf.intercept_\) == 0"),
    ("`max_iter`, `n_iter_`", "timeout|.*svm_convergence_warnings", "DID NOT WARN"),
    ("`shrinking`, `dual`", "linearsvc_parameters", "DID NOT RAISE"),
    ("sparse data", "bad_input", r"DID NOT RAISE"),
    ("sparse data", "sparse_precomputed", "DID NOT RAISE"),
    ("`probability`", "probability_raises_futurewarning", "DID NOT WARN"),
    ("`probA_`, `probB_`", "svc_nusvc_probA_probB_deprecated", "no attribute 'probA_'"),
    ("a callable kernel", "svr_errors", "the kernel returned the shape"),
    ("the last digits", "custom_kernel_not_array_input", r"assert (0\.\d{14})\d* == \1"),
    (WORDING, "svc_nonfinite_params", "past the limit"),
    (PRIVATE, "tweak_params", r"predict.*\[2\]"),  # it sets _dual_coef_
    (PRIVATE, "svc_raises_error_internal_representation", "no attribute '_n_support'"),
]


def cause_of(test: str, failure: str) -> str | None:
    """Return why a test fails, if that is known."""
    for cause, tests, words in CAUSES:
        if re.match(rf"test_({tests})(\[|$)", test) and re.search(words, failure):
            return cause
    return None


def unlisted() -> set[str]:
    """Return the causes that are no row of the table of differences."""
    rows = re.findall(r"^\| (.+?) \|", PAGE.read_text(encoding="utf-8"), re.MULTILINE)
    return {cause for cause, _, _ in CAUSES} - {*rows, WORDING, PRIVATE}


class Swap:
    """A pytest plugin that puts svmopt's names in place of scikit-learn's, and keeps the score."""

    def __init__(self) -> None:
        self.passed: set[str] = set()
        self.reached: set[str] = set()  # the tests that call into svmopt
        self.failures: dict[str, str] = {}

    def pytest_configure(self) -> None:
        """Swap each name, and make a test fail if it still fits one of scikit-learn's classes."""

        def refuse(*_: Any, **__: Any) -> None:
            pytest.fail("scikit-learn's own estimator was fitted")

        for name in set(estimators.__all__) & set(svm.__all__):
            theirs = getattr(svm, name)
            for module in (svm, sys.modules[theirs.__module__]):
                setattr(module, name, getattr(estimators, name))
            if isinstance(theirs, type):
                theirs.fit = refuse  # type: ignore[attr-defined]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Iterator[None]:
        """Watch a test's calls until one goes into svmopt."""

        def watch(frame: Any, *_: Any) -> None:
            if frame.f_globals.get("__name__", "").startswith("svmopt."):
                self.reached.add(item.nodeid)
                sys.setprofile(None)

        sys.setprofile(watch)
        try:
            return (yield)
        finally:
            sys.setprofile(None)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Count a test. One that is skipped has not passed."""
        if not report.passed:
            self.failures[report.nodeid] = report.longreprtext
        elif report.when == "call":
            self.passed.add(report.nodeid)


def verdict(swap: Swap) -> int:
    """Print the score and the causes, and return the exit status."""
    causes = {test: cause_of(test.split("::")[-1], why) for test, why in swap.failures.items()}
    passed = swap.passed - causes.keys()
    print(f"\n{len(passed)} of scikit-learn {sklearn.__version__}'s", end=" ")
    print(f"{len(passed) + len(causes)} tests pass;", end=" ")
    print(f"{len(passed - swap.reached)} of those never call svmopt. The others fail by:")
    for cause, count in Counter(filter(None, causes.values())).most_common():
        print(f"{count:5}  {cause}")
    faults = [f"untraced: {test}\n{swap.failures[test]}" for test in causes if not causes[test]]
    faults += [f"not in the table of {PAGE.name}: {cause}" for cause in sorted(unlisted())]
    faults += [f"fewer than {LEAST} pass"] * (len(passed) < LEAST)
    print(*faults, sep="\n")
    return int(bool(faults))


def main() -> int:
    """Run the tests with none of this project's settings for pytest."""
    swap = Swap()
    options = ["-c", os.devnull, "-p", "no:cacheprovider", "-p", "no:xdist", "--tb=short"]
    options += ["-qq", "--no-summary", *sys.argv[1:]]
    status = pytest.main(["--pyargs", "sklearn.svm.tests", *options], [swap])
    return verdict(swap) if status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) else status


if __name__ == "__main__":
    sys.exit(main())
