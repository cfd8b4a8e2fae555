"""Numba's cache doesn't notice an edit to a callee in another file, so the folder is keyed by all kernels."""

import hashlib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def folder() -> str:
    sources = b"".join(path.read_bytes() for path in sorted((ROOT / "fastknots" / "_kernels").glob("*.py")))
    return str(ROOT / ".cache" / "numba" / hashlib.sha256(sources).hexdigest()[:12])
