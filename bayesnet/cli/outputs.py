"""Checks on the files that a command is about to write, made before it does any work."""

from argparse import Namespace
from pathlib import Path

from bayesnet._utils.option_names import flag
from bayesnet._utils.safe_files import check_writable, same_file

_OTHER_KINDS = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".jkl", ".html")


def check_outputs(args: Namespace, outputs: list[str], inputs: tuple[str, ...] = ()) -> None:
    """Refuse an output that cannot be written, or that is an input or another output.

    `outputs` and `inputs` name attributes of `args`. Data and knowledge files always count.
    """
    given = [getattr(args, name, None) for name in ("file", "knowledge", *inputs)]
    taken = [path for each in given for path in (each if isinstance(each, list) else [each])]
    for name in outputs:
        if (path := getattr(args, name)) is not None:
            try:
                taken.append(check_writable(path, keep=taken))
            except ValueError as error:
                raise ValueError(f"{flag(name)}: {error}") from None


def check_run_output(path: str | None, source: str | None) -> None:
    """Refuse to save a run under a table's name, or over an unfinished run but its `source`."""
    if path is None:
        return
    if Path(path).suffix.lower() in _OTHER_KINDS:
        raise ValueError(
            f"-o saves the run as netCDF, which {path} does not suggest: name it RUN.nc. "
            "For a table, use --format csv > FILE."
        )
    if not (source and same_file(path, source)):
        keep_unfinished_run(path)


def keep_unfinished_run(path: str) -> None:
    """Refuse to write over a run that was cut short."""
    from bayesnet.posterior.storage import check_replaceable

    check_replaceable(path, None)
