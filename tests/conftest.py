import os

from bench import ROOT

os.environ["MPLBACKEND"] = "Agg"

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(int(os.environ.get("FASTKNOTS_TEST_SEED", 7)))


@pytest.fixture(scope="module")
def mcycle():
    return np.loadtxt(ROOT / "examples" / "mcycle.csv", delimiter=",", skiprows=1, unpack=True)


@pytest.fixture
def wave(rng):
    """120 unsorted rows of a noisy wave."""
    x = rng.uniform(0, 10, 120)
    return x, np.sin(x) + 0.1 * rng.standard_normal(len(x))
