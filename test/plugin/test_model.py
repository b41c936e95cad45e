# SPDX-License-Identifier: BSD-3-Clause
"""Checks test/model with spin: whole, and with each precaution taken out."""

import re

import paths
import pytest
from plugin import builds

#: One search of all these sizes at once would take minutes.
WHOLE = (
    "MESSAGES=3 SLEEPS=2",
    "SENDERS=2 MESSAGES=1 SLEEPS=2",
    "AARCH64",
)

#: The model's two assertions, by a variable that only that one has
LOST = "sent"
TORN = "view"

#: Each is no larger than a search of WHOLE, so the error is the macro's doing.
WEAKENED = {
    "WITHOUT_BELL_FENCE MESSAGES=1": LOST,
    "WITHOUT_ARM_FENCE": LOST,
    "WITHOUT_SLEEP_NUMBER SLEEPS=2": LOST,
    "WITHOUT_WARM_WAKE MESSAGES=3": LOST,
    "WITHOUT_UNFENCED_FENCE": LOST,
    "WITHOUT_SECOND_LOOK": LOST,
    "WITHOUT_SETTLE_FENCE": LOST,
    "WITHOUT_SETTLE_ALERT": LOST,
    "WITHOUT_COOL_FENCE MESSAGES=1": LOST,
    "WITHOUT_COOLING": LOST,
    "WITHOUT_COOLING_LOOK": LOST,
    "WITHOUT_LAST_LOOK": LOST,
    "WITHOUT_WATCH": LOST,
    "WITHOUT_STAMP_RELEASE AARCH64": TORN,
    "WITHOUT_STAMP_ACQUIRE AARCH64": TORN,
    "WITHOUT_RING_RELEASE AARCH64": LOST,
    "WITHOUT_TAKE_ACQUIRE AARCH64": LOST,
}


def search(directory, macros, optimization):
    model = paths.SOURCE / "test/model/link.pml"
    for command in (
        ["spin", *(f"-D{name}" for name in macros.split()), "-a", model],
        ["gcc", optimization, "-w", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c"],
    ):
        builds.run(command, cwd=directory)
    return builds.run(["./pan", "-n", "-w21"], cwd=directory)


@pytest.mark.parametrize("macros", WHOLE)
def test_holds_in_every_state(tmp_path, macros):
    output = search(tmp_path, macros, "-O1")
    assert "errors: 0" in output, output
    assert not re.search("not completed|too small|out of memory", output), output
    print(re.findall(r"\S+ states, stored", output)[0])


@pytest.mark.parametrize("macros", WEAKENED)
def test_fails_when_weakened(tmp_path, macros):
    output = search(tmp_path, macros, "-O0")
    assert re.search(f"assertion violated .*{WEAKENED[macros]}", output), output
