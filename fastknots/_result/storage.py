"""Saved files: versioned JSON with a checksum. docs/file-format.md describes it."""

import json
import os
import secrets
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .._base.checks import whole

FORMAT, VERSION = "fastknots", 3
MAX_BYTES = 64 << 20
# Keys whose numbers are integers. All other numbers are floats, apart from the counts in "criteria".
_INTEGERS = ("degree", "n", "n_dropped", "origin")


def write(path: str | os.PathLike[str], kind: str, body: dict[str, Any]) -> None:
    """kind: "fit", "additive" or "quantiles"."""
    text = json.dumps({"format": FORMAT, "version": VERSION, "crc32": _checksum(body), kind: body}, allow_nan=False)
    if len(text) > MAX_BYTES:
        raise ValueError(f"The file would be larger than the limit of {MAX_BYTES >> 20} MiB. Try bands=False.")
    # The new file takes the old one's place only once it is whole.
    target = Path(path).resolve()
    draft = target.with_name(f".fastknots-{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "x", encoding="utf-8") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str], readers: dict[str, Callable[[Any], Any]]) -> Any:
    """readers: what makes a result of each kind of body."""
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 2)
    if len(content) > MAX_BYTES + 1:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB for a saved fit.")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged or not a saved fit: it isn't valid JSON ({error}).") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a fit saved by fastknots.")
    version = _typed(document.get("version"), "n")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{path} has the newer format version {version}, and this one reads {VERSION}. Upgrade fastknots."
        )
    try:
        whole(version, "version", 1, VERSION)
        kind = next((kind for kind in readers if kind in document), "fit")
        body = _typed(document[kind])
        if document["crc32"] not in (_checksum(body), _checksum(body, signed_zeros=True)):
            raise ValueError("its content doesn't match its checksum.")
        return readers[kind](body)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}.") from None
    except (TypeError, ValueError, OverflowError, RecursionError, AttributeError, IndexError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _typed(value: Any, key: str = "", zero: float = -0.0) -> Any:
    """Each number in its key's own type, since JSON doesn't tell 1 from 1.0. `zero` is added to floats."""
    if isinstance(value, dict):
        return {name: _typed(item, name, zero) for name, item in value.items()}
    if key == "criteria":
        return [[_typed(count, "n"), _typed(figure, "", zero)] for count, figure in value]
    if isinstance(value, list | tuple):
        return [_typed(item, key, zero) for item in value]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    return int(value) if key in _INTEGERS and float(value).is_integer() else float(value) + zero


def _checksum(body: Any, signed_zeros: bool = False) -> int:
    """Version 1 kept the sign of a zero, which other JSON libraries drop."""
    typed = _typed(body, zero=-0.0 if signed_zeros else 0.0)
    return zlib.crc32(json.dumps(typed, sort_keys=True, separators=(",", ":")).encode())
