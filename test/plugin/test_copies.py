# SPDX-License-Identifier: BSD-3-Clause
"""Several copies of UCX in one process, as a Python wheel beside an MPI has."""

import re
import shutil

import paths
import pytest
from node import Node
from plugin import builds
from plugin.builds import DISTRIBUTION, PLUGIN_PATH, PRELOAD

LIBRARIES = ("libucm", "libucs", "libuct", "libucp")


def renamed(release, directory, tag):
    """Copy a release under other sonames, as auditwheel does. Returns libucp."""
    names = {f"{stem}.so.0": f"{stem}-{tag}.so.0" for stem in LIBRARIES}
    source = builds.ucx_libdir(release)
    for old, new in names.items():
        library = shutil.copy(source / old, directory / new)
        builds.run(["patchelf", "--set-soname", new, library])
        builds.run(["patchelf", "--set-rpath", f"$ORIGIN:{source}", library])
        for pair in names.items():
            builds.run(["patchelf", "--replace-needed", *pair, library])
    return directory / names["libucp.so.0"]


def run_copies(libraries, settings):
    """Returns, for each copy, how many xns components it has and its first lane."""
    # UCX's own modules would bind to whichever copy is global.
    settings = settings | {"UCX_MODULES": "xns"}
    with Node() as node:
        output = node.run([paths.BUILD / "test/plugin/copies", *libraries], settings)
        assert node.files() == []
    assert not re.search("UCX +ERROR|UCX +WARN +xns", output), output
    return [
        (part.count("component xns"), re.findall(r"lane\[0\]: *\d+:(\w+)", part)[0])
        for part in output.split("next copy")[1:]
    ]


def extra(*values):
    return pytest.param(*values, marks=pytest.mark.extra)


@pytest.mark.parametrize("second_scope", ["", "+"], ids=["local", "global"])
@pytest.mark.parametrize(
    ("first", "second"),
    [(DISTRIBUTION, DISTRIBUTION), extra(DISTRIBUTION, "1.20"), extra("1.22", "1.12")],
)
def test_each_has_xns(tmp_path, first, second, second_scope):
    libraries = [
        renamed(first, tmp_path, "first"),
        f"{second_scope}{renamed(second, tmp_path, 'second')}",
    ]
    assert run_copies(libraries, PRELOAD) == [(1, "xns")] * 2


@pytest.mark.extra
def test_each_loads_the_plugin_as_a_module(tmp_path):
    libraries = [renamed("1.22", tmp_path, tag) for tag in ("first", "second")]
    assert run_copies(libraries, PLUGIN_PATH) == [(1, "xns")] * 2


@pytest.mark.extra
def test_a_refused_copy_does_not_keep_xns_from_the_next(tmp_path):
    libraries = [renamed(builds.REFUSED, tmp_path, "old"), "libucp.so.0"]
    (old_count, old_lane), served = run_copies(libraries, PRELOAD)
    assert old_count == 0 and old_lane != "xns"
    assert served == (1, "xns")
