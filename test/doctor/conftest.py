# SPDX-License-Identifier: BSD-3-Clause
import os
import pathlib
import shutil
import tempfile

import paths
import pytest
from doctor import stage


@pytest.fixture(scope="session")
def prefix():
    """A copy of the installation that every user can read."""
    with tempfile.TemporaryDirectory(prefix="xns-prefix-") as name:
        os.chmod(name, 0o755)
        copy = pathlib.Path(name, "prefix")
        shutil.copytree(paths.PREFIX, copy, symlinks=True)
        yield copy


@pytest.fixture
def as_root():
    if os.geteuid() != 0:
        pytest.skip("needs root, to make processes of other users")


@pytest.fixture
def root(as_root, prefix):
    """An actor with every capability."""
    with stage.first_actor(prefix / "lib/libxns.so.0") as actor:
        yield actor
