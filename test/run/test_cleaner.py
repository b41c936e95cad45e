# SPDX-License-Identifier: BSD-3-Clause
"""A cleaner empties /dev/shm under a job, as logind's RemoveIPC does."""

import paths
import pytest
from cluster import DATA, WAYS
from node import MAX_CONTROL_BYTES_PER_RANK, loopback_bytes, wait_until

from mpi import programs

pytestmark = pytest.mark.extra

CAUSE = "was emptied while in use"
RECORD = 32
OSC_UCX = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_osc": "ucx"}

each_window = pytest.mark.parametrize(
    ("window", "env"),
    [([], {}), ([], OSC_UCX), (["shared"], {})],
    ids=["allocated", "osc-ucx", "shared"],
)


@pytest.fixture
def node(module_node):
    module_node.run(["find", DATA, "-mindepth", "1", "-delete"])
    return module_node


def empty_shm(node):
    node.run(["find", "/dev/shm", "-mindepth", "1", "-delete"], status=None)


def job(stack, way, window, wrapper=()):
    program = [programs.build(stack, "many_windows"), "2", "4096", *window]
    return stack.launch(2, [paths.XNS, "run", *WAYS[way], *wrapper, *program])


def expect_going_on(node, process):
    output = node.finish(process)
    assert process.returncode == 0 and "xns" not in output, output

    # Open MPI also complains that it cannot unlink its files, as it does alone.
    (line,) = [line for line in output.splitlines(True) if "passed" in line]
    assert loopback_bytes(line, 2) < 2 * MAX_CONTROL_BYTES_PER_RANK
    wait_until(lambda: node.files() == [], "all is clean")


def expect_right_or_explained(node, process):
    output = node.finish(process)
    print(output)
    assert not any(word in output for word in ("FAILED", "Caught signal", "Signal:"))
    assert "passed" in output if process.returncode == 0 else CAUSE in output


@each_window
@programs.each_stack
def test_ranks_on_the_host_go_on(node, stack, window, env):
    process = node.start_paused(job(stack, "plain", window), env)
    empty_shm(node)
    expect_going_on(node, process)


@each_window
@pytest.mark.parametrize("way", ["bwrap", "podman", "apptainer"])
@programs.each_stack
def test_containers_go_on_or_name_the_cause(node, stack, way, window, env):
    process = node.start_paused(job(stack, way, window), env)
    empty_shm(node)
    expect_right_or_explained(node, process)


@pytest.mark.parametrize("late", ["0|1", "1"], ids=["both", "second"])
@pytest.mark.parametrize("way", ["plain", "bwrap"])
@programs.each_stack
def test_before_ranks_start_mpi(node, stack, way, late):
    """The `late` ranks wait. Any other is waiting for them in the roster."""
    gate = "/mnt/go" if WAYS[way] else DATA / "go"
    script = f"""
        touch {gate}.$$.${{PMI_RANK-$PMIX_RANK}}
        case ${{PMI_RANK-$PMIX_RANK}} in {late})
            until [ -e {gate} ]; do sleep 0.01; done
        esac
        exec "$@"
    """
    process = node.start(job(stack, way, [], ["sh", "-c", script, "sh"]))
    wait_until(lambda: len(list(node.path(DATA).glob("go.*"))) == 2, "ranks start")
    if late == "1":
        (roster,) = node.path("/dev/shm").glob("*/xns-roster-*")
        wait_until(lambda: roster.stat().st_size == 3 * RECORD, "one has joined")

    empty_shm(node)
    node.run(["touch", DATA / "go"])
    (expect_right_or_explained if WAYS[way] else expect_going_on)(node, process)
