# SPDX-License-Identifier: BSD-3-Clause
"""Windows and the symmetric heap take the memory that they take on stock UCX."""

import os
import pathlib
import re

import paths
import pytest
import stacks
from node import Node

from mpi import programs

MB = 1 << 20
SHARED = pathlib.Path("/dev/shm/shared")
FEW_FILES = ["sh", "-c", 'ulimit -n 256; exec "$@"', "sh"]
OSC_UCX = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_osc": "ucx"}


def pss(process, kind):
    rollup = (process / "smaps_rollup").read_text()
    return 1024 * int(re.findall(rf"Pss_{kind}: *(\d+)", rollup)[0])


def touched(node, processes):
    return sum(pss(each, "Anon") + pss(each, "Shmem") for each in processes)


def reserved(node, processes):
    """Also counts shared memory that nobody has touched."""
    directory = os.statvfs(node.path("/dev/shm"))
    total = (directory.f_blocks - directory.f_bfree) * directory.f_frsize
    for process in processes:
        total += pss(process, "Anon")
        for fd in (process / "fd").iterdir():
            if "memfd:xns-arena" in os.readlink(fd):
                total += 512 * fd.stat().st_blocks
    return total


def measure(node, stack, ranks, front, command, env, count, pauses):
    """Bytes for each rank, at the program's last pause."""
    job = node.start_paused(stack.launch(ranks, [*front, *command]), env, pauses)
    name = command[0].name[:15]
    pids = [pid for pid, comm in node.processes().items() if comm == name]
    assert len(pids) == ranks
    held = count(node, [pathlib.Path(f"/proc/{pid}") for pid in pids])
    node.finish_job(job, ranks)
    return held / ranks


def expect_like_stock(tmp_path, stack, ranks, command, env, pauses, room):
    with Node() as node:
        node.env["TMPDIR"] = str(tmp_path)
        stock_env = stacks.STOCK_UCX | env
        stock = measure(node, stack, ranks, [], command, stock_env, touched, pauses)

    with Node(f"mount -o remount,size={room} /dev/shm; mkdir {SHARED}") as node:
        node.env |= {"TMPDIR": str(tmp_path), "UCX_XNS_REQUIRED": "y"}
        front = [paths.XNS, "run", "--dir", SHARED]
        front += stacks.FULL.wrap(FEW_FILES, SHARED)
        ours = measure(node, stack, ranks, front, command, env, reserved, pauses)

    print(f"{ours / MB:.1f} MB for each rank, and {stock / MB:.1f} MB on stock UCX")
    assert ours < stock + 20 * MB


def expect_windows_like_stock(tmp_path, stack, count, size, room):
    command = [programs.build(stack, "many_windows"), str(count), str(size)]
    expect_like_stock(tmp_path, stack, 2, command, OSC_UCX, 2, room)


@programs.each_stack
def test_large_window(tmp_path, stack):
    expect_windows_like_stock(tmp_path, stack, 1, 900_000_000, "8g")


@pytest.mark.extra
@programs.each_stack
def test_many_windows(tmp_path, stack):
    """Open MPI 5's osc ucx crashes at some 340 windows, on stock UCX too."""
    count = 300 if stack is stacks.OMPI5 else 2000
    expect_windows_like_stock(tmp_path, stack, count, 200_000, "64m")


@pytest.mark.extra
@pytest.mark.parametrize("room", ["64m", "8g"])
def test_symmetric_heap(tmp_path, room):
    command = [programs.build(stacks.OMPI5, "shmem"), "wait"]
    expect_like_stock(tmp_path, stacks.OMPI5, 8, command, {}, 1, room)
