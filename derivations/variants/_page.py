"""Write docs/variants.md, which is generated from the variants."""

import ast
from pathlib import Path

from variants._check import Result

_INTRODUCTION = """\
# A catalogue of variants

Each file in `derivations/variants/` states a primal once, as a function for NumPy arrays. From that
function, [`dualize`](dualize.md) derives the dual below it, and [`Variant`](your-variant.md) trains
it with any kernel.

```sh
python derivations/variants                            # check them all
python derivations/variants l1 pinball                 # with every step, certificate and proof
python derivations/variants --page > docs/variants.md  # write this page
```

The path may be given from any folder. The exit status is 1 if a check fails, and 2 for an unknown
name. To add a variant, write a file that defines `primal`, and add it to `NAMES` in
`__init__.py`. Its `TARGETS`, if it has any, are the `targets` of `Variant`.

The derivation is symbolic. The checks are made on the small seeded data of `_data.py`:

- **dual agrees**: the primal and the dual, solved apart, have the same optimum to a relative 1e-6.
- **certified**: `solve`'s answer, with the linear kernel, passes `certify`.
- **proved**: [`prove`](proofs.md) finds that optimum in exact arithmetic or, for a program with
  [curved cones](proofs.md#curved-cones), encloses it to a relative 1e-7.
- **trained with a kernel**: with a Gaussian kernel, `solve`'s answer is certified. Its optimum is
  that of the definition, which is the function on a factor of K, and that of the derived dual.
- **no kernel form**: a rotation of the features would change the program, so a kernel is refused.

X has n rows and d columns. The labels y are ±1, unless `TARGETS` makes them real numbers or the
classes 0 to k − 1, which Y holds as one-hot rows. With a kernel, U shares the feature space of X,
and Z has its own. Each dual is what `latex("sums", steps=False)` gives."""


def page(results: dict[str, Result]) -> str:
    """Return the page's text."""
    blocks = [_INTRODUCTION]
    for name, result in results.items():
        source = Path(__file__).with_name(f"{name}.py").read_text(encoding="utf-8")
        module = ast.parse(source)
        title, _, authors = str(ast.get_docstring(module)).rstrip(".").partition(", after ")
        imports = [line for line in module.body if isinstance(line, ast.Import | ast.ImportFrom)]
        primal = "\n".join(source.splitlines()[imports[-1].end_lineno :]).strip()
        dual = result.derivation.latex("sums", steps=False)
        blocks += [
            f"## {title}",
            *[f"After {authors}."] * bool(authors),
            f"```py\n{primal}\n```",
            f"```math\n{dual}\n```",
            f"[`{name}.py`](../derivations/variants/{name}.py): {result.summary}.",
        ]
    return "\n\n".join(blocks) + "\n"
