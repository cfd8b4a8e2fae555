"""Where compiled kernels are kept: in the user's cache, since pip removes only the files that it installed."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from pathlib import Path

import numba
import platformdirs

# Installs whose kernels are kept, at some megabytes each. The one that was imported longest ago goes first.
MAX_INSTALLS = 8

_KERNELS = Path(__file__).resolve().parent


def cache_folder() -> Path | None:
    """A folder for this install's kernels as they are now, or None if it can't be written.

    Numba notices an edit only in a function's own file, and not in those of its callees. So the folder is named
    after all of their source, and older code can never load.
    """
    install = _digest(os.fsencode(_KERNELS))
    edition = _digest(b"".join(path.read_bytes() for path in sorted(_KERNELS.rglob("*.py"))))
    root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir(), "fastknots")
    folder = root / f"kernels-{install}-{edition}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()  # Numba would fall back on the package's own folder.
        os.utime(folder)
    except OSError:
        return None
    _remove_outdated(folder, install)
    return folder


def _remove_outdated(folder: Path, install: str) -> None:
    others = sorted(set(folder.parent.glob("kernels-*")) - {folder}, key=_last_used, reverse=True)
    for rank, other in enumerate(others, 1):
        if install in other.name or rank >= MAX_INSTALLS:
            shutil.rmtree(other, ignore_errors=True)


def _last_used(folder: Path) -> float:
    try:
        return folder.stat().st_mtime
    except OSError:  # Another process has just removed it.
        return 0.0


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
