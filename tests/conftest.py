import os
import subprocess
import sys
from pathlib import Path

import pytest

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

DATA = Path(os.environ.get("TWICELOOK_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    """The folder of real photos and labels, which is not part of the repository."""
    if not DATA.is_dir():
        missing = "the real test data is absent: name its folder in TWICELOOK_TEST_DATA"
        if os.environ.get("CI"):
            pytest.fail(missing)
        pytest.skip(missing)
    return DATA


@pytest.fixture(scope="session")
def twicelook():
    """Runs the installed command and returns the finished process."""

    def run(*arguments, env=None, cwd=None):
        return subprocess.run(
            [Path(sys.executable).with_name("twicelook"), *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            cwd=cwd,
        )

    return run


@pytest.fixture(scope="session")
def packshot():
    """Draws a bottle on white, or on another ground."""
    import numpy as np

    from twicelook.demo.photos import bottle, stand

    def draw(colour=(32, 104, 160), flavour="SEA SALT", ground=255, **placing):
        ground = np.full((1200, 1200, 3), ground, np.uint8)
        return stand(ground, bottle(colour, flavour), **placing)

    return draw


@pytest.fixture(scope="session")
def models():
    from twicelook.vision.networks import fetch_models

    return fetch_models()


@pytest.fixture(scope="session")
def shop(tmp_path_factory, models):
    """The demo's drawn shop, with its products enrolled in ``catalog``. Copy what a test changes."""
    from twicelook import enrol
    from twicelook.demo.checkout import write_shop

    folder = tmp_path_factory.mktemp("shop")
    write_shop(folder, baskets=4)
    enrol(folder / "catalog", folder / "references", jobs=1)
    return folder
