# SPDX-License-Identifier: BSD-3-Clause
"""Real Slurm, with two slurmd on one node's loopback."""

import contextlib
import pathlib
import shutil
import socket
from collections.abc import Iterator, Mapping

import cluster
from node import wait_until

DIR = pathlib.Path("/run/slurm")
HOST = socket.gethostname()

# Each slurmd needs a TmpFS of its own, or their steps collide.
CONFIGURATION = f"""
ClusterName=test
SlurmctldHost={HOST}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={DIR}/munge.socket
StateSaveLocation={DIR}
SlurmdSpoolDir={DIR}/%n
TmpFS=/tmp/%n
SlurmctldPidFile={DIR}/slurmctld.pid
SlurmdPidFile={DIR}/%n.pid
SlurmctldLogFile={DIR}/slurmctld.log
SlurmdLogFile={DIR}/%n.log
ProctrackType=proctrack/linuxproc
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmdParameters=config_overrides
MailProg=/bin/true
PluginDir={DIR}/plugins:{next(pathlib.Path("/usr/lib").glob("*/slurm-wlm"), "")}
NodeName=n1 NodeHostname={HOST} NodeAddr=127.0.0.1 Port=17001 CPUs=2
NodeName=n2 NodeHostname={HOST} NodeAddr=127.0.0.1 Port=17002 CPUs=2
PartitionName=all Nodes=n[1-2] Default=YES State=UP
"""

# getaddrinfo() answers only if there is an address other than 127.0.0.1.
SETUP = f"""
ip address add 127.0.0.2/8 dev lo
mkdir -p {DIR}/n1 {DIR}/n2 {DIR}/plugins
mkdir -m 1777 /tmp/n1 /tmp/n2
"""

MUNGE = f"""
mungekey --create --keyfile={DIR}/munge.key
munged --key-file={DIR}/munge.key --socket={DIR}/munge.socket \\
    --pid-file={DIR}/munge.pid --log-file={DIR}/munge.log --seed-file={DIR}/munge.seed
"""


@contextlib.contextmanager
def slurm(
    plugins: str | None = None, slurmd_env: Mapping[str, str] | None = None
) -> Iterator[cluster.UserNode]:
    with cluster.UserNode(SETUP + "true") as node:
        node.path(DIR / "slurm.conf").write_text(CONFIGURATION)
        if plugins:
            shutil.copytree(plugins, node.path(DIR / "plugins"), dirs_exist_ok=True)
        node.env["SLURM_CONF"] = str(DIR / "slurm.conf")
        node.run(["sh", "-ec", f"{MUNGE} slurmctld -c"], as_owner=True)
        for name in ("n1", "n2"):
            node.run(["slurmd", "-N", name], slurmd_env, as_owner=True)
        wait_until(
            lambda: node.run(["sinfo", "-ho", "%D %t"], status=None) == "2 idle\n",
            "both nodes are idle",
        )
        yield node
