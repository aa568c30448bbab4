"""``svmopt demo``: scikit-learn's bundled data through every method."""

import math

from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.preprocessing import scale

from svmopt.cli.output import Output
from svmopt.kernels import RBF
from svmopt.problem import Problem
from svmopt.solving.comparison import compare
from svmopt.solving.methods import COMPARED, METHODS


def run_demo(output: Output) -> None:
    """Compare the methods on three problems."""
    flowers, species = load_iris(return_X_y=True)
    tumours, benign = load_breast_cancer(return_X_y=True)
    tumours = scale(tumours)
    problems = {
        "Iris, setosa against versicolor: hard margin": Problem(
            flowers[species < 2], species[species < 2], C=math.inf
        ),
        "Breast cancer, standardised: soft margin, C = 1": Problem(tumours, benign),
        "Breast cancer, standardised: Gaussian kernel, C = 1, gamma = 1/30": Problem(
            tumours, benign, kernel=RBF(1 / 30)
        ),
    }
    verdicts = []
    for title, problem in problems.items():
        output.say("{} ({} rows, {} features)".format(title, *problem.X.shape), "bold")
        methods = [name for name in COMPARED if not METHODS[name].obstacle(problem)]
        compare(problem, methods)  # imports and compiles, so that the table times the solves alone
        result = compare(problem, methods)
        output.say(f"{result}\n")
        verdicts.append(result.ok)
    output.ok = all(verdicts)
    if output.ok:
        output.say(
            "Every method is certified: the optimum lies between its dual and primal.", "green"
        )
    else:
        output.say("Some method is NOT certified.", "red")
