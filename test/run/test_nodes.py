# SPDX-License-Identifier: BSD-3-Clause
"""Two nodes with two isolated ranks each: xns within a node, a network between."""

import collections
import os
import pathlib
import re
import shlex
import uuid

import guest
import paths
import pytest
import stacks
from mpi import programs
from mpi.node import Node, wait_until

ADDRESSES = ("192.0.2.1", "192.0.2.2")

# It keeps /proc, and with it the node's boot id.
CONTAINER = [
    *(paths.XNS, "run", "bwrap", "--unshare-all", "--share-net"),
    *("--ro-bind", "/", "/", "--dev", "/dev"),
]


def rank(stack):
    program = programs.build(stack, "messages")
    return [*CONTAINER, program, "--light", "--private=user,pid,ipc,uts,mnt"]


def own_identity():
    """Shell code: the node's own boot id, and its own devices in /sys."""
    return (
        f"mount -t sysfs sysfs /sys; echo {uuid.uuid4()} >/dev/shm/id; "
        "mount --bind /dev/shm/id /proc/sys/kernel/random/boot_id"
    )


def write_remote_shell(path, node):
    """Stands in for ssh: runs its last arguments on `node`."""
    path.write_text(f"""#!/bin/sh
while [ "$1" != {ADDRESSES[1]} ]; do shift; done; shift
exec {shlex.join(node.enter())} unshare --uts sh -c "hostname second; $*"
""")
    path.chmod(0o755)


# Not MPICH 4.0, which often hangs in MPI_Finalize over stock UCX's TCP.
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to join two networks")
@pytest.mark.parametrize(
    "stack", [programs.param(stacks.OMPI4), programs.param(stacks.OMPI5)]
)
def test_tcp_between_nodes(stack, tmp_path):
    hosts = ",".join(f"{address}:2" for address in ADDRESSES)
    shell = tmp_path / "shell"
    options = ["--mca", "plm_rsh_agent", shell, "--host", hosts]
    options += ["--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]

    with Node(own_identity()) as first, Node(own_identity()) as second:
        first.run(f"ip link add wire type veth peer wire netns {second.pid}".split())
        for node, address in zip((first, second), ADDRESSES, strict=True):
            node.run(f"ip address add {address}/24 dev wire".split())
            node.run("ip link set wire up".split())
        states = [
            node.path("/sys/class/net/wire/operstate") for node in (first, second)
        ]
        wait_until(lambda: {s.read_text() for s in states} == {"up\n"}, "it is up")
        write_remote_shell(shell, second)

        job = stack.launch(4, [*options, *rank(stack)])
        first.run_job(job, 4, {"UCX_NET_DEVICES": "wire", "TMPDIR": tmp_path})

        # Neighbours exchange 7 MB, and Open MPI 5 gives each rank 0.2 MB.
        assert second.received_bytes("lo") < 2**20
        assert second.received_bytes("wire") > 7 * 2**20
        assert second.files() == ["id"]


@pytest.fixture(scope="module")
def machine():
    with guest.boot() as machine:
        yield machine


def run_in(machine, command, env=""):
    result = machine.run(f"{env} {shlex.join(map(str, command))} 2>&1", timeout=120)
    assert result.returncode == 0, result.stdout
    return result.stdout


@pytest.mark.extra
def test_verbs_between_nodes(machine):
    # The two share the guest's one RDMA device, which leaves UCX no TCP device.
    enter_node = """
node=/var/tmp/node$((PMIX_RANK / 2))
mount --bind $node /dev/shm
mount --bind $node/id /proc/sys/kernel/random/boot_id
exec "$@"
"""
    for node in ("/var/tmp/node0", "/var/tmp/node1"):
        run_in(machine, ["sh", "-c", f"mkdir {node}; echo {uuid.uuid4()} >{node}/id"])
    command = ["unshare", "--mount", "sh", "-ec", enter_node, "sh", *rank(stacks.OMPI5)]
    output = run_in(
        machine,
        stacks.OMPI5.launch(4, command),
        "UCX_NET_DEVICES=rxe0:1 UCX_LOG_LEVEL=info",
    )

    assert "passed on 4 ranks" in output and not re.search("WARN|ERROR", output)

    # Every rank has endpoints of both kinds, and xns cannot leave its directory.
    lanes = collections.defaultdict(set)
    for pid, lane in re.findall(r":(\d+) *:0\].*-node cfg#\d+ tag\((.*?)\)", output):
        lanes[pid].add(lane)
    assert list(lanes.values()) == 4 * [{"xns/memory", "rc_verbs/rxe0:1"}]


@pytest.mark.extra
def test_host_fabric_serves_an_image_without_providers(machine):
    providers = next(pathlib.Path("/usr/lib").glob("*/libibverbs"))
    image = [*CONTAINER[2:], "--tmpfs", providers, "--tmpfs", "/etc/libibverbs.d"]
    command = [*image, "ibv_devices"]
    assert "rxe0" not in run_in(machine, [paths.XNS, "run", *command])
    assert "rxe0" in run_in(machine, [paths.XNS, "run", "--host-fabric", *command])
