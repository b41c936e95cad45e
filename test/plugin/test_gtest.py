# SPDX-License-Identifier: BSD-3-Clause
"""Runs test/gtest: on each UCX release, and with the plugin under sanitizers."""

import os
import re

import paths
import pytest

from plugin import builds


def gtest(pattern, preload=(paths.PLUGIN,), release=builds.DISTRIBUTION, **settings):
    env = {name: os.environ[name] for name in os.environ if "XNS_TEST_" in name}
    env["LD_PRELOAD"] = " ".join(map(str, preload))
    if release != builds.DISTRIBUTION:
        env["LD_LIBRARY_PATH"] = builds.ucx_prefix(release) / "lib"
    output = builds.run(
        [paths.BUILD / "xns_gtest", f"--gtest_filter={pattern}", "--gtest_brief=1"],
        env | settings,
    )
    assert re.search(r"PASSED  \] [1-9]", output), output
    assert os.geteuid() != 0 or "SKIPPED" not in output, output
    return output


@pytest.mark.parametrize("release", builds.RELEASES)
def test_contract(release):
    gtest("*", release=release)
