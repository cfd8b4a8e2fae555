"""Programs in a process of their own, where nothing is compiled or imported yet."""

import os
import subprocess
import sys

from bench import ROOT


def python(code, folder=ROOT, **environment):
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
