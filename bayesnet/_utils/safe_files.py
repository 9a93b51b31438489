"""Reading and writing any file: one wording for failures, and no file left half written."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class MissingFileError(ValueError, FileNotFoundError):
    """Bad input like any other, which callers may also catch as a missing file."""


@contextmanager
def reading(path: str | os.PathLike[str], *damage: type[Exception]) -> Iterator[Path]:
    """Yield the path, and turn a failure to read it into a ValueError that names it.

    `damage` lists the further errors by which a library reports a damaged file.
    """
    failures: tuple[type[Exception], ...] = (ValueError, OSError, *damage)
    try:
        yield Path(path).expanduser()
    except FileNotFoundError:
        raise MissingFileError(f"Cannot read {path}: there is no such local file.") from None
    except UnicodeDecodeError:
        raise ValueError(
            f'Cannot read {path}: it is not UTF-8. Save it as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None
    except failures as error:
        raise ValueError(f"Cannot read {path}: {str(error).strip()}") from None


def same_file(first: str | os.PathLike[str], second: str | os.PathLike[str]) -> bool:
    """Whether two paths lead to one file, which need not exist yet."""
    a, b = Path(first).expanduser(), Path(second).expanduser()
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def check_writable(path: str | os.PathLike[str], keep: Iterable[object] = ()) -> Path:
    """Refuse a path that cannot be written; otherwise return it in full.

    Raises
    ------
    ValueError
        If the path is not that of a regular file, or its folder is missing or read-only, or it
        leads to the same file as one of the paths in `keep`.
    """
    file = Path(os.path.realpath(os.path.expanduser(path)))
    try:
        if os.fspath(path).endswith(os.sep) or (file.exists() and not file.is_file()):
            raise ValueError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        for other in keep:
            if isinstance(other, str | os.PathLike) and same_file(file, other):
                raise ValueError(
                    f"Cannot write {path}: it would overwrite {other}, which is in use."
                )
        if not file.parent.is_dir():
            raise ValueError(f"Cannot write {path}: there is no folder {file.parent}.")
        if file.exists() and not os.access(file, os.W_OK):
            raise ValueError(f"Cannot write {path}: the file is read-only.")
        tempfile.TemporaryFile(dir=file.parent).close()
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror}.") from error
    return file


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, whose file takes the place of `path` if the block succeeds."""
    file = check_writable(path)
    try:
        # In a folder of its own the new file gets ordinary permissions, unlike a temporary file.
        with tempfile.TemporaryDirectory(prefix=".bayesnet-", dir=file.parent) as folder:
            partial = Path(folder, "partial")
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            if file.exists():
                shutil.copymode(file, partial)
            partial.replace(file)
    except OSError as error:
        if error.errno is not None:
            error.filename = os.fspath(path)  # a failed write names no file, or the partial one
        raise
