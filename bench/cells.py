#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Time each MPI under `xns run`, in each runtime, against itself on the bare host.

    scripts/test --all --collect-only
    sudo bench/cells.py

The jobs run as an ordinary user, whom root is needed to make. A cell is the time
of a ping-pong over the host's, so below 1 is faster, with its number of samples.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parent.parent
sys.path.append(str(SOURCE / "scripts"))

import cluster  # noqa: E402
import paths  # noqa: E402
from measure import PLACEMENTS, Build, Samples, measure  # noqa: E402
from plan import Contender, Group, Role, Row  # noqa: E402
from report import Result, size_text, table  # noqa: E402
from stacks import ALL_STACKS, Argv, Stack  # noqa: E402

HOST = "host"


@dataclass(frozen=True)
class UsersBuild(Build):
    """Runs each contender on the node, in the way that it is named after."""

    node: cluster.UserNode

    @contextlib.contextmanager
    def shared_directory(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.node.path(cluster.DATA)) as path:
            os.chown(path, cluster.UID, cluster.UID)
            yield Path(path)

    def wrap(self, contender: Contender, command: Argv, shared: Path) -> Argv:
        container = cluster.WAYS.get(contender.name)
        inside = Path("/mnt" if container else cluster.DATA, shared.name)
        front: Argv = [] if container is None else [self.xns, "run", *container]
        return [*front, *(inside if word == shared else word for word in command)]

    def start(self, argv: Argv, env: Mapping[str, str]) -> subprocess.Popen[Any]:
        return self.node.start(argv, stdout=subprocess.DEVNULL)


def group(stack: Stack, row: Row) -> Group:
    ways = [Contender(way, Role.OTHER, "mpi", stack=stack) for way in cluster.WAYS]
    host = Contender(HOST, Role.DEFAULT, "mpi", stack=stack)
    return Group(stack.name, stack.title, [row], [host, *ways])


def line(result: Result, row: Row) -> list[str]:
    def cell(way: str) -> str:
        ours, host = result.ns(row, way), result.ns(row, HOST)
        count = len(result.samples[row, way, result.placement])
        return f"{ours / host:.2f} ({count})" if ours and host else ""

    host_us = f"{(result.ns(row, HOST) or 0) / 1000:.3g}"
    return [result.group.title, result.placement, host_us, *map(cell, cluster.WAYS)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--size", type=int, default=8, help="of a message")
    parser.add_argument("--starts", type=int, default=8, help="of each contender")
    parser.add_argument("--turns", type=int, default=12, help="each start")
    parser.add_argument("--only", default="", help="the start of an MPI's name")
    options = parser.parse_args()
    row, lines = Row("pingpong", options.size), []

    with cluster.UserNode() as node:
        node.make_image()
        os.umask(0)
        build = UsersBuild(cluster.MOUNTS[-1], paths.XNS, node)
        for stack in ALL_STACKS:
            if not stack.name.startswith(options.only):
                continue
            samples: Samples = defaultdict(list)
            contenders = group(stack, row)
            for _ in range(options.starts):
                measure(build, contenders, [row], options.turns, samples)
            results = (Result(contenders, samples, where) for where in PLACEMENTS)
            lines += [line(result, row) for result in results if result.ns(row, HOST)]

    print(table(lines, [size_text(row.size), "cores", "host, us", *cluster.WAYS]))


if __name__ == "__main__":
    main()
