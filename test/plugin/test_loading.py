# SPDX-License-Identifier: BSD-3-Clause
"""The installed plugin, loaded into UCX's own programs, old and new."""

import os
import pathlib
import re

import paths
import pytest
import stacks
from mpi.node import Node, wait_until
from plugin import builds

PRELOAD = {"LD_PRELOAD": paths.PLUGIN}
PLUGIN_PATH = {"UCX_PLUGIN_PATH": paths.PLUGIN.parent}
SYSROOT = paths.CONDA / "glibc-2.28/x86_64-conda-linux-gnu/sysroot"
SHARED = pathlib.Path("/dev/shm/job")

# The least of these tests moves 400 KB. The two sides also talk over a socket.
PERFTESTS = {
    "latency": "-t tag_lat -s 1024 -w 10 -n 200",
    "bandwidth": "-t tag_bw -s 4194304 -w 2 -n 10",
    "sleeping": "-t ucp_am_lat -E sleep -s 1024 -w 10 -n 200",
}
MAX_CONTROL_BYTES = 100 * 1024
PERFTEST_PORT = 13337


@pytest.fixture
def node():
    with Node(f"mkdir {SHARED}") as started:
        yield started


def perftest(node, program, settings):
    """Run PERFTESTS between two containers. Returns TCP's bytes and the output."""
    batch = SHARED / "batch"
    lines = (f"{name} {options}\n" for name, options in PERFTESTS.items())
    node.path(batch).write_text("".join(lines))
    variables = (f"{name}={value}" for name, value in settings.items())
    command = stacks.FULL.wrap(
        ["env", f"UCX_XNS_DIR={SHARED}", *variables, *program, "-b", batch], SHARED
    )
    sockets = pathlib.Path(f"/proc/{node.pid}/net/tcp")

    server = node.start(command)
    wait_until(lambda: f":{PERFTEST_PORT:X} " in sockets.read_text(), "it listens")
    output = node.run([*command, "-f", "127.0.0.1"])
    output += server.communicate(timeout=60)[0]
    assert server.returncode == 0, output
    for name in PERFTESTS:
        assert re.search(rf"{name}\b[^a-z]*\d", output), output
    assert os.listdir(node.path(SHARED)) == [batch.name]
    return node.received_bytes("lo"), output


def check_on_xns(node, program, settings):
    tcp_bytes, output = perftest(node, program, settings)
    assert tcp_bytes < MAX_CONTROL_BYTES
    assert not re.search(r"xns:|UCX +(WARN|ERROR)(?! +CPU affinity)", output), output


def tool(release, name="ucx_perftest"):
    return [builds.ucx_prefix(release) / "bin" / name]


@pytest.mark.parametrize("release", builds.RELEASES)
def test_perftest(node, release):
    check_on_xns(node, tool(release), PRELOAD)


@pytest.mark.extra
@pytest.mark.parametrize("preload", [{}, PRELOAD], ids=["alone", "with-preload"])
def test_plugin_path(node, preload):
    settings = PLUGIN_PATH | preload
    check_on_xns(node, tool("1.22"), settings)
    devices = node.run([*tool("1.22", "ucx_info"), "-d"], settings)
    assert devices.count("Transport: xns") == 1


def check_runs_on_with_one_line(node, release, preload, cause):
    settings = {"LD_PRELOAD": " ".join(map(str, preload))}
    output = node.run([*tool(release, "ucx_info"), "-d", "-e", "-u", "t"], settings)
    (line,) = (line for line in output.splitlines() if "xns" in line)
    assert line.startswith("xns: running without xns") and cause in line
    assert "lane[0]" in output


@pytest.mark.extra
def test_older_ucx(node):
    check_runs_on_with_one_line(node, "1.12", [paths.PLUGIN], "version 1.12")


# No newer release exists yet. A library in front of libuct gives it either mark.
NEWER = {
    "version": "void ucp_get_version(int *a, int *b, int *c) {*a=1; *b=99; *c=0;}",
    "symbol": "void UCT_HOST_NEWER_MARKER(void) {}",
}


@pytest.mark.parametrize("mark", NEWER)
def test_newer_ucx(node, tmp_path, mark):
    header = (paths.SOURCE / "src/uct/host/release.h").read_text()
    marker = re.findall(r'UCT_HOST_NEWER_MARKER "(\w+)"', header)[0]
    source, library = tmp_path / "newer.c", tmp_path / "libuct-newer.so"
    source.write_text(NEWER[mark].replace("UCT_HOST_NEWER_MARKER", marker))
    builds.run(["gcc", "-shared", "-o", library, source, "-Wl,--no-as-needed,-luct"])
    check_runs_on_with_one_line(
        node, builds.DISTRIBUTION, [paths.PLUGIN, library], "but not this one"
    )


def test_needs_libc_alone_and_exports_two_names():
    dynamic = builds.run(["readelf", "--wide", "--dynamic", paths.PLUGIN])
    assert re.findall(r"NEEDED.*\[(.*)\]", dynamic) == ["libc.so.6"]
    versions = re.findall(r"GLIBC_2\.(\d+)", builds.run(["nm", "-D", paths.PLUGIN]))
    assert max(map(int, versions)) <= 28
    exported = builds.run(["nm", "-Dj", "--defined-only", paths.PLUGIN]).split()
    assert exported == ["ucs_module_global_init", "uct_query_components"]


@pytest.mark.extra
@pytest.mark.parametrize("binding", [{}, {"LD_BIND_NOW": "1"}], ids=["lazy", "now"])
def test_glibc_2_28(node, binding):
    libraries = SYSROOT / "lib64"
    loader = [libraries / "ld-2.28.so", "--library-path", libraries]

    # A program that has neither UCX, nor libdl, nor libpthread
    getconf = [*loader, SYSROOT / "usr/bin/getconf", "GNU_LIBC_VERSION"]
    assert builds.run(getconf, PRELOAD | binding) == "glibc 2.28\n"
    check_on_xns(node, [*loader, *tool("1.22")], PRELOAD | binding)


@pytest.mark.parametrize(
    ("release", "settings", "arguments"),
    [
        (builds.DISTRIBUTION, PRELOAD, []),
        (builds.DISTRIBUTION, {}, [paths.PLUGIN]),
        pytest.param("1.22", PLUGIN_PATH, [], marks=pytest.mark.extra),
    ],
    ids=["preload", "dlopen", "plugin-path"],
)
def test_dlclose(node, release, settings, arguments):
    program = [paths.BUILD / "test/plugin/unload", *arguments]
    output = node.run(program, settings | builds.ucx_env(release))
    assert output.count("xns/memory") == 2, output
    assert node.files() == [SHARED.name]


def test_steps_aside_on_fuse(node):
    """FUSE stands for the network file systems, which need a server."""
    if not os.access("/dev/fuse", os.W_OK):
        pytest.skip("needs /dev/fuse")
    node.path("/dev/shm/under").mkdir()
    node.start(["bindfs", "-f", "--no-allow-other", "/dev/shm/under", SHARED])
    mounts = pathlib.Path(f"/proc/{node.pid}/mounts")
    wait_until(lambda: f"{SHARED} fuse" in mounts.read_text(), "FUSE is mounted")

    output = node.run(
        [*tool(builds.DISTRIBUTION, "ucx_info"), "-e", "-u", "t"],
        PRELOAD | {"UCX_XNS_DIR": SHARED},
    )
    (line,) = (line for line in output.splitlines() if "xns" in line)
    assert re.search(rf"steps aside: '{SHARED}' is on a network .* KB", line)
    assert "lane[0]" in output
