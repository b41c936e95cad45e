# SPDX-License-Identifier: BSD-3-Clause
"""Whole commands, by turns: more ranks than cores, and the cost of starting."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping

from measure import Build
from plan import GROUPS, Contender, Role
from report import table
from stacks import OMPI5, Argv


def _medians(runs: Mapping[str, Callable[[], float]], turns: int) -> dict[str, float]:
    samples = [{name: run() for name, run in runs.items()} for _ in range(turns)]
    return {name: statistics.median(s[name] for s in samples) for name in runs}


def crowd(build: Build) -> str:
    def run(contender: Contender) -> Callable[[], float]:
        def seconds() -> float:
            with build.shared_directory() as shared:
                rank = build.wrap(
                    contender, [build.mpi_program(OMPI5, "crowd.c")], shared
                )
                argv: Argv = ["taskset", "-c", "0,1", *OMPI5.launch(8, rank)]
                env = {**os.environ, **contender.env}
                return float(subprocess.check_output(argv, env=env, timeout=300))

        return seconds

    roles = (Role.SUBJECT, Role.PEER)
    times = _medians(
        {c.name: run(c) for c in GROUPS[0].contenders if c.role in roles}, 5
    )
    row = ["collectives, seconds", *(f"{t:.3f}" for t in times.values())]
    return table([row], ["8 ranks on 2 cores", *times])


def start_up(build: Build) -> str:
    plugin = str(build.xns.parent.parent / "lib/ucx/libuct_xns.so.0")

    def run(argv: Argv, env: Mapping[str, str]) -> Callable[[], float]:
        def milliseconds() -> float:
            start = time.perf_counter()
            subprocess.run(argv, env=env, stdout=subprocess.DEVNULL, check=True)
            return 1000 * (time.perf_counter() - start)

        return milliseconds

    commands: dict[str, Argv] = {
        "no UCX (true)": ["/bin/true"],
        "a UCP worker (ucx_info -w)": [
            "/usr/bin/ucx_info",
            "-w",
            "-u",
            "t",
        ],
    }
    rows = []
    for name, argv in commands.items():
        both = {"without": run(argv, {}), "with": run(argv, {"LD_PRELOAD": plugin})}
        without, loaded = _medians(both, 60).values()
        rows.append([name, *(f"{t:.2f}" for t in (without, loaded, loaded - without))])
    return table(rows, ["start-up, ms", "without", "with the plugin", "added"])
