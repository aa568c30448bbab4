"""Print docs/duality.md, which is generated from the derivations."""

import importlib
import re

from _steps import formula

NAMES = [
    "margin",
    "hard_margin_dual",
    "soft_margin_dual",
    "strong_duality",
    "kernel_trick",
    "smo_step",
    "support_vectors",
    "nu_classification",
    "regression",
    "one_class",
    "common_mistakes",
]
_INTRODUCTION = """\
# SVM duality, checked by machine

Each section is a script in `derivations/`. Run it to test and print its steps, with `--latex` for a
paper; it exits with status 1 if one fails. `python derivations/_page.py > docs/duality.md` writes
this page.

- **proved**: the formula shown holds for all sizes, by
[`check_identity`](your-derivation.md#check-the-algebra). The sentence says what it shows.
- **checked**: the statement holds on the instances named, and is not proved here. A small problem
is two seeded blobs, of 20 points in the plane.
- **cited**: it follows from a known theorem.

The [notation](certificate.md#notation) is the usual one; **1** is a column of ones."""


def page() -> str:
    """Return the page's text."""
    blocks = [_INTRODUCTION]
    for name in NAMES:
        module = importlib.import_module(name)
        blocks += [
            f"## {str(module.__doc__).rstrip('.')}",
            f"[`{name}.py`](../derivations/{name}.py)",
        ]
        for number, step in enumerate(module.STEPS, 1):
            words = re.sub(r"([*\[])", r"\\\1", f"{step.text} {step.support}".strip())
            blocks.append(f"{number}. **{step.mark}** {words}")
            if step.formula:
                blocks.append(f"   ```math\n   {formula(step, latex=True)}\n   ```")
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    print(page(), end="")
