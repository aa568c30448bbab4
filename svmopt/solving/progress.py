"""Show a long job's progress on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from svmopt.checks.duality import relative_gap
from svmopt.solution import Step


@contextmanager
def showing(title: str, *, enabled: bool, keep: bool = True) -> Iterator[Callable[[str], None]]:
    """Give a function that shows a line of text. With `keep`, the last stays on the screen."""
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
        yield lambda text: progress.update(task, description=f"{title}: {text}")


@contextmanager
def shown(
    title: str, tol: float, *, enabled: bool, keep: bool = True
) -> Iterator[Callable[[Step], None]]:
    """Give a function that shows a step's gap."""
    with showing(title, enabled=enabled, keep=keep) as show:

        def report(step: Step) -> None:
            gap = relative_gap(step.primal, step.dual)
            show(f"dual {step.dual:.9g}, gap {max(gap, 0):.1e}, aiming for {tol:g}")

        yield report if enabled else lambda _: None
