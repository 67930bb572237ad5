"""The per-user store of compiled kernels.

An entry is machine code, so it is used only if nobody else could have written it and its digest
holds. Entries appear by renaming, which makes simultaneous first runs safe. Any failure here
costs a compilation and nothing more.
"""

import functools
import hashlib
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from isoclass.runtime import system

DIGEST_BYTES = hashlib.sha256().digest_size
COMPILER = "isoclass.kernels.jit"
_IMPORT = re.compile(rb"^from (isoclass\.(?:kernels[\w.]*|limits)) import", re.MULTILINE)


def fetch(key: str) -> bytes | None:
    """Return the code that is stored under the key, or None if there is none that can be trusted."""
    folder = _folder()
    with suppress(OSError), system.patiently(lambda: open(folder / _file_name(key), "rb")) as entry:
        if _is_private(folder) and system.is_private(os.fstat(entry.fileno())):
            digest = entry.read(DIGEST_BYTES)
            code = entry.read()
            if digest == _digest(key, code):
                return code
    return None


def store(key: str, code: bytes) -> None:
    """Store the code under the key, if the folder is private and can be written."""
    folder = _folder()
    with suppress(OSError):
        if system.may_be_private(folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not _is_private(folder):
            return
        handle, staged = tempfile.mkstemp(dir=folder)
        try:
            with open(handle, "wb") as entry:
                entry.write(_digest(key, code) + code)
            os.replace(staged, folder / _file_name(key))
        finally:
            Path(staged).unlink(missing_ok=True)


def _folder() -> Path:
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or system.cache_root()
    if os.path.isabs(root) and system.may_be_private(root) and _can_create(Path(root, "isoclass")):
        return Path(root, "isoclass")
    return Path(system.spare_cache_folder("isoclass"))


def _can_create(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def _is_private(folder: Path) -> bool:
    return system.may_be_private(folder) and system.is_private(folder.lstat())


@functools.cache
def source_digest(module: str) -> str:
    """Digest a module of kernels with all that it imports, so that an edit recompiles only what it can change."""
    sources = {name: _source_of(name) for name in (module, COMPILER)}
    waiting = list(sources)
    while waiting:
        source = sources[waiting.pop()]
        for imported in _IMPORT.findall(source):
            name = imported.decode()
            if name not in sources:
                sources[name] = _source_of(name)
                waiting.append(name)
    return hashlib.sha256(b"".join(sources.values())).hexdigest()


@functools.cache
def _source_of(module: str) -> bytes:
    """Read a module's file. For a package, read all its files."""
    install_folder = Path(__file__).parents[3]
    path = install_folder.joinpath(*module.split("."))
    if path.is_dir():
        return b"".join(file.read_bytes() for file in sorted(path.glob("*.py")))
    return path.with_suffix(".py").read_bytes()


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def _file_name(key: str) -> str:
    return _digest(key, b"").hex()[:32] + ".kernel"
