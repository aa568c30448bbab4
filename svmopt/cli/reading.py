"""Say how a data file was read, and what of it was set aside."""

from pathlib import Path

from svmopt.cli.output import Output
from svmopt.io.dataset import Dataset
from svmopt.io.files import listed


def report_data(output: Output, path: Path, data: Dataset) -> None:
    """Print and record what was read, and name rows by their lines from here on."""
    output.number_rows(data.lines)
    (n, d), remarks = data.X.shape, list(data.remarks)
    if others := len(data.other_labels):
        rows, classes = f"{others} row{'s' * (others > 1)}", listed(data.set_aside["classes"])
        remarks.append(f"Set aside {rows} labelled {classes}, as asked.")
    output.say(f"Read {path}: {n} rows, {d} features ({'; '.join(data.notes)}).")
    for remark in remarks:
        output.say(remark)
    output.facts["data"] = {
        "rows": n,
        "features": d,
        "label": data.label_column or None,
        "notes": data.notes + remarks,
        "set_aside": data.set_aside,
    }
    if data.with_identifiers and output.judges_a_file:
        output.hint = (
            "If these numbers were found with the identifiers among the features, "
            f"add --features {data.with_identifiers}"
        )
