# SPDX-License-Identifier: BSD-3-Clause
"""What a run of application.c has printed."""

import re
from dataclasses import dataclass

from node import MAX_CONTROL_BYTES_PER_RANK, loopback_bytes

PARTS = ["messages", "windows", "many-windows", "node", "io", "named"]

# Stock Open MPI 5 says this of every window, where it has no use for UCX.
_STOCK_NOISE = re.compile(r".*OSC UCX component priority set inside.*\n \n")


@dataclass
class Outcome:
    answers: list[str]
    notices: list[str]
    through_xns: bool
    on_tcp: bool


def read(output: str, ranks: int = 2) -> Outcome:
    """The job must have passed."""
    lines = _STOCK_NOISE.sub("", output).splitlines()
    notices = [line for line in lines if line.startswith("xns: ")]
    *answers, transport, verdict = (line for line in lines if line not in notices)
    assert transport.startswith("through "), output
    tcp_bytes = loopback_bytes(verdict + "\n", ranks)
    on_tcp = tcp_bytes >= ranks * MAX_CONTROL_BYTES_PER_RANK
    return Outcome(answers, notices, transport == "through xns", on_tcp)
