"""What a command prints, as text or as one JSON object, and its exit status."""

import json
import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console

from svmopt.base.errors import NotOptimalError, NotSeparableError, SvmoptError, rows_numbered

if TYPE_CHECKING:
    from svmopt.checks.certificate import Certificate

CERTIFIED, NOT_CERTIFIED, BAD_INPUT, NOT_SEPARABLE = range(4)


@dataclass
class Output:
    """A command's report. It is not ok until the command says so."""

    as_json: bool
    judges_a_file: bool = False  # whether the answer comes from elsewhere
    hint: str = ""  # a likely cause, to be named if the command fails
    ok: bool = False
    separable: bool = True
    facts: dict[str, Any] = field(default_factory=dict)
    scope: ExitStack = field(default_factory=ExitStack)  # closed when the command ends

    @property
    def is_watched(self) -> bool:
        """Whether a person at a terminal is waiting."""
        return sys.stderr.isatty() and not self.as_json

    def number_rows(self, lines: list[int]) -> None:
        """Name each row of data by its line in the file, for the rest of the command."""
        self.scope.enter_context(rows_numbered(lines))

    def say(self, text: str = "", style: str | None = None, *, error: bool = False) -> None:
        """Print text as it stands, unless JSON was asked for."""
        if not self.as_json:
            shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
            console = Console(stderr=error, markup=False, highlight=False, emoji=False)
            console.print(shown, style=style, soft_wrap=True)


@contextmanager
def command(as_json: bool, *, judges_a_file: bool = False) -> Iterator[Output]:
    """Run a command's body, then exit with the status that its outcome calls for."""
    output = Output(as_json, judges_a_file)
    try:
        with output.scope:
            yield output
        status = (CERTIFIED if output.ok else NOT_CERTIFIED) if output.separable else NOT_SEPARABLE
    except SvmoptError as error:
        status = NOT_CERTIFIED if isinstance(error, NotOptimalError) else BAD_INPUT
        output.facts["error"] = str(error)
        if isinstance(error, NotSeparableError) or not output.separable:
            status = NOT_SEPARABLE
        if isinstance(error, NotSeparableError):
            output.facts |= {"witness": error.witness.tolist(), "distance": error.distance}
        output.say(f"svmopt: {error}", "red", error=True)
    if output.hint and status != CERTIFIED:
        output.facts["hint"] = output.hint
        output.say(f"{output.hint}.", error="error" in output.facts)
    if as_json:
        print(json.dumps(_finite({"ok": status == CERTIFIED} | output.facts), allow_nan=False))
    raise typer.Exit(status)


def certificate_facts(certificate: "Certificate") -> dict[str, Any]:
    """Return a certificate as plain values for JSON."""
    names = [
        "ok",
        "primal",
        "dual",
        "gap",
        "relative_gap",
        "b_interval",
        "w_error",
        "tol",
        "failures",
        "assumption",
    ]
    return {name: getattr(certificate, name) for name in names} | {"kkt": asdict(certificate.kkt)}


def _finite(value: Any) -> Any:
    """Write null for the numbers that JSON lacks."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
