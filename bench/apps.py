#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Time Debian's own MPI applications on two ranks, and print a Markdown table.

    scripts/install-deps scripts/deps/apps.apt scripts/deps/all/run.{apt,conda}
    sudo bench/apps.py

The jobs run as an ordinary user, whom root is needed to make. Each round runs
every way once, and the table gives medians, with the range.
"""

import argparse
import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
sys.path.append(str(SOURCE / "scripts"))

import cluster  # noqa: E402
import paths  # noqa: E402
import stacks  # noqa: E402

WORK = cluster.HOME / "work"

# One value a line: a matrix of order 1500 in blocks of 80, on a 1 x 2 grid.
HPCC_INPUT = (
    "- - HPL.out 8 1 1500 1 80 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 "
    "- 0 0 0 0"
).replace(" ", "\n") + "\n"

LAMMPS_INPUT = """
units lj
lattice fcc 0.8
region box block 0 6 0 6 0 6
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.5 1
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
run 3000
"""


@dataclass(frozen=True)
class Application:
    name: str
    command: str
    #: For each row: a pattern for seconds in the output, and the row's unit
    figures: Mapping[str, tuple[str, float]]
    #: What a correct run prints
    success: str = ""


def netpipe(title: str, size: int) -> Application:
    return Application(
        f"NetPIPE {title}",
        f"NPopenmpi -p 0 -l {size} -u {size} -o result",
        {"one way, µs": (rf"^ *{size} +[\d.]+ +([\d.]+)$", 1e-6)},
    )


APPLICATIONS = (
    Application(
        "HPC Challenge",
        "hpcc",
        {
            "HPL, ms": (r"^HPL_time=(.*)", 1e-3),
            "PTRANS, ms": (r"^PTRANS_time=(.*)", 1e-3),
            "RandomAccess, ms": (r"^MPIRandomAccess_time=(.*)", 1e-3),
            "whole job, s": (r"^wall (.*)", 1),
        },
        success="Success=1",
    ),
    netpipe("8 B", 8),
    netpipe("1 MB", 2**20),
    Application(
        "LAMMPS",
        "lmp -in lammps.in -log none",
        {
            "864 atoms, 3000 steps, ms": (r"^Loop time of (\S+) on 2 procs", 1e-3),
            "whole job, s": (r"^wall (.*)", 1),
        },
    ),
    Application(
        "mpi4py",
        "/usr/bin/python3 -m mpi4py.bench ringtest -n 1024 -l 20000",
        {"ringtest, 1 KB, 20000 loops, ms": (r"loops = (\S+) seconds \(2 proc", 1e-3)},
    ),
)

PODMAN_OPTIONS = [f"--volume={WORK}:{WORK}", f"--workdir={WORK}"]
BY_HAND = ["--rm", "--env-host", "--userns=keep-id", "--network=host"]

#: Each way's words in front of the application, and its environment
WAYS: Mapping[str, tuple[stacks.Argv, Mapping[str, str]]] = {
    "Host, ob1": ([], {}),
    "Host, UCX": ([], stacks.STOCK_UCX),
    "Podman, stock": (cluster.podman(*PODMAN_OPTIONS, *BY_HAND), stacks.STOCK_UCX),
    "Podman, xns": ([paths.XNS, "run", *cluster.podman(*PODMAN_OPTIONS)], {}),
}


def run(node: cluster.UserNode, application: Application, way: str) -> str:
    """All that the application printed or wrote, and its wall time."""
    prefix, env = WAYS[way]
    job = stacks.OMPI4.launch(2, [*prefix, *application.command.split()])
    start = time.monotonic()
    output = node.run(["env", "-C", WORK, *job], {"TMPDIR": WORK, **env})
    output += f"\nwall {time.monotonic() - start}\n"
    for name in ("result", "hpccoutf.txt"):
        if (file := node.path(WORK / name)).exists():
            output += file.read_text()
            file.unlink()
    return output


def cell(values: list[float]) -> str:
    median, least, most = (
        f"{value:.0f}" if value >= 100 else f"{value:.3g}"
        for value in (statistics.median(values), min(values), max(values))
    )
    return f"{median} ({least}-{most})"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="the start of one's name")
    options = parser.parse_args()
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    with cluster.UserNode() as node:
        node.make_image()
        node.run(["mkdir", WORK])
        node.path(WORK / "hpccinf.txt").write_text(HPCC_INPUT)
        node.path(WORK / "lammps.in").write_text(LAMMPS_INPUT)
        for application in APPLICATIONS:
            if not application.name.lower().startswith(options.only.lower()):
                continue
            for way in list(WAYS) * options.rounds:
                output = run(node, application, way)
                for row, (pattern, unit) in application.figures.items():
                    match = re.search(pattern, output, re.MULTILINE)
                    if not match or application.success not in output:
                        sys.exit(f"{application.name} failed ({way}):\n{output}")
                    seconds = float(match[1])
                    samples[f"{application.name}: {row}"][way].append(seconds / unit)

    print("| |", " | ".join(WAYS), "|\n|---|" + "---:|" * len(WAYS))
    for row, ways in samples.items():
        print(f"| {row} |", " | ".join(map(cell, ways.values())), "|")


if __name__ == "__main__":
    main()
