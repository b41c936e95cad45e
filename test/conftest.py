# SPDX-License-Identifier: BSD-3-Clause
"""What every test module shares: the --all switch and a shared directory."""

import pathlib
import tempfile

import pytest


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the extra tests")


def pytest_runtest_setup(item):
    if item.get_closest_marker("extra") and not item.config.getoption("--all"):
        pytest.skip("needs conda-forge, a runtime or a guest: scripts/test --all")


@pytest.fixture
def shm_dir():
    """An empty directory on tmpfs."""
    with tempfile.TemporaryDirectory(dir="/dev/shm", prefix="test-xns-") as path:
        yield pathlib.Path(path)
