# SPDX-License-Identifier: BSD-3-Clause
"""Fuzzing packed identities and the parsers of /proc."""

import pathlib

import fuzzing
import paths
import pytest
from libxns.binding import Identity

DIR = paths.SOURCE / "test/libxns/fuzz"
SOURCES = {
    "identity": "ucs/sys/access ucs/sys/creds ucs/sys/pack",
    "proc": "ucs/sys/proc ucs/sys/identity",
}
PROC_FILES = "self/status self/stat self/uid_map sys/kernel/random/boot_id"


@pytest.mark.extra
@pytest.mark.parametrize("target", SOURCES)
def test_fuzz(target, tmp_path):
    seeds = [Identity.take(0).pack()]
    seeds += [pathlib.Path("/proc", name).read_bytes() for name in PROC_FILES.split()]
    fuzzing.run(DIR / f"{target}.c", SOURCES[target], tmp_path, seeds)
