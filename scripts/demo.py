# SPDX-License-Identifier: BSD-3-Clause
"""The second half of scripts/demo: NetPIPE between two bubblewrap containers."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import stacks

SIZES = {"8 B": 8, "64 KB": 2**16, "1 MB": 2**20}
BWRAP = "bwrap --unshare-all --share-net --ro-bind / / --dev /dev --proc /proc"


def one_way_microseconds(xns: str | None, size: int) -> float:
    settings: dict[str, str] = {} if xns else stacks.STOCK_UCX
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "table")
        rank: stacks.Argv = [
            *([xns, "run"] if xns else []),
            *(*BWRAP.split(), "--bind", scratch, scratch),
            *f"NPopenmpi -p 0 -l {size} -u {size} -o".split(),
            table,
        ]
        job = subprocess.run(
            stacks.private_network(stacks.OMPI4.launch(2, rank)),
            env=os.environ | {"TMPDIR": scratch} | settings,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if job.returncode != 0:
            sys.exit(f"{job.stdout}demo: the job failed. It needs user namespaces.")
        _bytes, _megabits, seconds = table.read_text().split()
        return float(seconds) * 1e6


def main(xns: str) -> None:
    print(f"""
Two ranks of NetPIPE on Open MPI and UCX, each in its own container:

  stock:  mpirun -n 2 bwrap --unshare-all --share-net ... NPopenmpi
  xns:    mpirun -n 2 xns run bwrap --unshare-all --share-net ... NPopenmpi

{"One way":<8}{"stock":>13}{"xns":>13}{"speed-up":>11}""")
    for title, size in SIZES.items():
        stock, ours = (one_way_microseconds(way, size) for way in (None, xns))
        print(f"{title:<8}{stock:>10.2f} us{ours:>10.2f} us{stock / ours:>10.1f}x")


if __name__ == "__main__":
    main(sys.argv[1])
