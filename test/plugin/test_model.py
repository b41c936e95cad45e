# SPDX-License-Identifier: BSD-3-Clause
"""Checks test/model with spin: whole, and with each precaution taken out."""

import re

import paths
import pytest
from plugin import builds

WEAKENED = (
    "WITHOUT_BELL_FENCE",
    "WITHOUT_ARM_FENCE",
    "WITHOUT_SETTLE_FENCE",
    "WITHOUT_COOL_FENCE",
    "WITHOUT_RELEASE",
    "WITHOUT_SLEEP_NUMBER",
    "NEVER_SETTLES WITHOUT_OUTWAITING",
)


def search(directory, macros, optimization):
    model = paths.SOURCE / "test/model/link.pml"
    for command in (
        ["spin", *(f"-D{name}" for name in macros.split()), "-a", model],
        ["gcc", optimization, "-w", "-DSAFETY", "-o", "pan", "pan.c"],
    ):
        builds.run(command, cwd=directory)
    return builds.run(["./pan", "-n"], cwd=directory)


@pytest.mark.parametrize("macros", ["", "NEVER_SETTLES"])
def test_holds_in_every_state(tmp_path, macros):
    output = search(tmp_path, macros, "-O1")
    assert "errors: 0" in output, output
    assert not re.search("not completed|too small|out of memory", output), output
    print(re.findall(r"\S+ states, stored", output)[0])


@pytest.mark.parametrize("macros", WEAKENED)
def test_fails_when_weakened(tmp_path, macros):
    assert "assertion violated" in search(tmp_path, macros, "-O0")
