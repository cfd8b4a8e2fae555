"""The benchmark harness: `python -m bench --help`."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
