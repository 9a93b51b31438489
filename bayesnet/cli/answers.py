"""What the commands that answer queries share: their options for output, and their tables."""

import sys
from argparse import ArgumentParser
from typing import TYPE_CHECKING, Any

from bayesnet._utils.spreadsheets import as_text
from bayesnet._utils.terminal import aligned, printable
from bayesnet.cli.statuses import UNFINISHED

if TYPE_CHECKING:
    import pandas as pd


def add_format_argument(parser: ArgumentParser) -> None:
    """Add the option that `print_answer` obeys."""
    parser.add_argument(
        "--format", choices=("table", "csv"), default="table", help="default: table"
    )


def print_answer(table: "pd.DataFrame", form: str) -> None:
    """Print a table for a reader or for a spreadsheet."""
    if form == "csv":
        sys.stdout.write(as_safe_csv(table, float_format="%.6g"))
        return
    cells = table.map(lambda cell: f"{cell:.4g}" if isinstance(cell, float) else printable(cell))
    print(*aligned([list(map(printable, table)), *cells.values.tolist()], "   "), sep="\n")


def as_safe_csv(table: "pd.DataFrame", **options: Any) -> str:
    """CSV whose text neither a spreadsheet nor a terminal would obey."""

    def safe(cell: Any) -> Any:
        return as_text(printable(cell)) if isinstance(cell, str) else cell

    table = table.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.map(safe))
    return str(table.rename(columns=safe).to_csv(index=False, lineterminator="\n", **options))


def status_of(idata: Any) -> int:
    """0, or 3 if the run has not converged."""
    from bayesnet.posterior.schema import settings_of

    return 0 if settings_of(idata)["converged"] else UNFINISHED
