"""Show the gap closing on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from svmopt.checks.duality import relative_gap
from svmopt.solution import Step


@contextmanager
def shown(
    title: str, tol: float, *, enabled: bool, keep: bool = True
) -> Iterator[Callable[[Step], None]]:
    """Give a function that reports a step. With `keep`, the last report stays on the screen."""
    if not enabled:
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "{task.description}", TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=not keep, redirect_stdout=False
    ) as progress:
        task = progress.add_task(f"{title}: starting", total=None)

        def report(step: Step) -> None:
            gap = relative_gap(step.primal, step.dual)
            text = f"{title}: dual {step.dual:.9g}, gap {max(gap, 0):.1e}, aiming for {tol:g}"
            progress.update(task, description=text)

        yield report
