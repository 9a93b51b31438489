"""Where compiled code is kept: in a folder named after every source that it can depend on.

Numba itself checks only a function's own file, and would go on running an edited callee's old code.
"""

import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache, _CacheLocator
from numba.misc.appdirs import user_cache_dir

import bayesnet

# Any statement of import, wherever it stands. A match in a comment only widens the key.
_IMPORT = re.compile(r"(?:from\s+([\w.]+)[\s\\]+)?import\b[ \t]*(\([^)]*\)|(?:\\\n|.)*)")
_DOTTED_NAME = re.compile(r"[\w.]+")
_ROOTS = [Path(root) for root in bayesnet.__path__]


def cache_for(function: Callable[..., Any]) -> Any:
    """A cache for Numba to use, which keeps nothing if no folder can be written."""
    return (
        KernelCache(function)
        if _folder(function.__code__.co_filename, function.__module__)
        else NullCache()
    )


class _Locator(_CacheLocator):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._code, self._module = function.__code__, function.__module__

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> "_Locator":
        return cls(function)

    def ensure_cache_path(self) -> None:
        os.makedirs(self.get_cache_path(), exist_ok=True)

    def get_cache_path(self) -> Any:
        return _folder(self._code.co_filename, self._module)

    def get_source_stamp(self) -> None:
        """The folder's name is the stamp."""

    def get_disambiguator(self) -> str:
        return str(self._code.co_firstlineno)


class _Located(CompileResultCacheImpl):
    _locator_classes: Any = [_Locator]  # noqa: RUF012


class KernelCache(FunctionCache):
    """One function's compiled forms on disk."""

    _impl_class = _Located
    before_loading: Callable[[], None] | None = None

    def is_empty(self) -> bool:
        """Whether nothing has been saved yet."""
        return not self._cache_file._load_index()  # type: ignore[attr-defined]

    def load_overload(self, sig: Any, context: Any) -> Any:
        if self.before_loading:
            self.before_loading()
        return super().load_overload(sig, context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs the cache, never the run
            super().save_overload(sig, data)


@cache
def _folder(source: str, module: str) -> str | None:
    config: Any = numba.config
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {config.BOUNDSCHECK}".encode())
    # Compiled code refers to its module by name, so a moved file must not find it.
    for text in [module, _text(Path(source)), *sorted(map(_text, _dependencies(Path(source))))]:
        digest.update(text.encode())
    roots = config.CACHE_DIR, _ROOTS[0] / "__pycache__", user_cache_dir("bayesnet")
    for root in filter(None, roots):
        folder = Path(root, digest.hexdigest()[:16])
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return str(folder)
    return None


def _dependencies(source: Path) -> set[Path]:
    """`source` and every file of the package that it imports, directly or not."""
    found, queue = {source}, [source]
    while queue:
        new = _imported(queue.pop()) - found
        found |= new
        queue += new
    return found


@cache
def _imported(source: Path) -> frozenset[Path]:
    files: set[Path | None] = set()
    for module, names in _IMPORT.findall(_text(source)):
        for name in _DOTTED_NAME.findall(names) or [""]:
            # Without a dot after it, a relative module's last dot would be counted twice.
            dotted = f"{module}{'' if module.endswith('.') else '.'}{name}" if module else name
            files.update(map(_file_of, _stems(dotted, source)))
    return frozenset(filter(None, files))


def _stems(dotted: str, importer: Path) -> Iterator[str]:
    """The paths, less their suffix, of the module `dotted` and of the packages above it."""
    parts = dotted.strip(".").split(".")
    if level := len(dotted) - len(dotted.lstrip(".")):
        roots = [importer.parents[level - 1]] if level <= len(importer.parents) else []
    else:
        roots, parts = _ROOTS if parts[0] == "bayesnet" else [], parts[1:]
    for root in roots:
        for depth in range(len(parts) + 1):
            yield os.path.join(root, *parts[:depth])


@cache
def _file_of(stem: str) -> Path | None:
    files = (os.path.join(stem, "__init__.py"), f"{stem}.py")
    return next((Path(file) for file in files if os.path.isfile(file)), None)


@cache
def _text(source: Path) -> str:
    return source.read_text(encoding="utf-8")
