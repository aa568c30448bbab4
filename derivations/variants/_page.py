"""Write docs/variants.md, which is generated from the variants."""

import ast
import re
from pathlib import Path

from variants._check import Result

_DUAL = re.compile(r"^dual: .*?(?=\nKKT)", re.DOTALL | re.MULTILINE)
_INTRODUCTION = """\
# A catalogue of variants

Each file in `derivations/variants/` states a primal in CVXPY and nothing else. The dual below it is
derived by [`dualize`](dualize.md).

```sh
python derivations/variants                            # check them all
python derivations/variants l1 pinball                 # with every step, certificate and proof
python derivations/variants --page > docs/variants.md  # write this page
```

The path may be given from any folder. The exit status is 1 if a check fails, and 2 for an unknown
name. To add a variant, write a file that defines `program`, and add it to `NAMES` in
`__init__.py`.

The derivation is symbolic. The checks are made on the small seeded data of `_data.py`:

- **dual agrees**: the primal and the dual, solved apart, have the same optimum to a relative 1e-6.
- **certified**: the primal's answer passes [`certify`](programs.md).
- **proved**: [`prove`](proofs.md) finds that optimum in exact arithmetic or, for a program with
  [curved cones](proofs.md#curved-cones), encloses it to a relative 1e-7.

X has n rows and d columns. The labels y are ±1, Y holds k classes as one-hot rows, and t holds real
targets. 𝟏 is a column of ones, and ∘ multiplies entry by entry."""


def page(results: dict[str, Result]) -> str:
    """Return the page's text."""
    blocks = [_INTRODUCTION]
    for name, result in results.items():
        source = Path(__file__).with_name(f"{name}.py").read_text(encoding="utf-8")
        module = ast.parse(source)
        title, about = str(ast.get_docstring(module)).split("\n\n", 1)
        imports = [line for line in module.body if isinstance(line, ast.Import | ast.ImportFrom)]
        primal = "\n".join(source.splitlines()[imports[-1].end_lineno :]).strip()
        (dual,) = _DUAL.findall(str(result.derivation))
        blocks += [
            f"## {title.rstrip('.')}",
            about,
            f"```py\n{primal}\n```",
            f"```text\n{dual}\n```",
            f"[`{name}.py`](../derivations/variants/{name}.py): {result.summary}.",
        ]
    return "\n\n".join(blocks) + "\n"
