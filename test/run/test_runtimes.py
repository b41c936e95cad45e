# SPDX-License-Identifier: BSD-3-Clause
"""MPI jobs of an ordinary user, with nothing but `xns run` before the runtime."""

import json
import pathlib
import re
import shlex
import signal

import paths
import pytest
import stacks
from mpi import programs
from mpi.node import wait_until
from run import cluster

pytestmark = pytest.mark.extra

RUN = [paths.XNS, "run"]

each_runtime = pytest.mark.parametrize("runtime", cluster.RUNTIMES)


def messages(stack, *options):
    return [programs.build(stack, "messages"), "--light", *options]


def rank(runtime, command):
    return [*RUN, *cluster.RUNTIMES[runtime][0], *command]


def two_kinds(stack, first, second):
    return [*stack.launch(1, first), ":", "-n", "1", *second]


@each_runtime
@programs.each_stack
def test_messages(user_node, stack, runtime):
    private = cluster.RUNTIMES[runtime][1]
    command = [programs.build(stack, "messages"), f"--private={private}"]
    user_node.run_job(stack.launch(2, rank(runtime, command)), 2)
    assert user_node.containers() == []


@pytest.mark.parametrize("runtime", ["podman", "apptainer-containall"])
@programs.each_stack
def test_windows(user_node, stack, runtime):
    command = [programs.build(stack, "rma"), "create", "allocate", "shared"]
    output = user_node.run_job(stack.launch(2, rank(runtime, command)), 2)

    # Under MPIR_CVAR_NOLOCAL, MPICH counts each rank as a node.
    sharing = 1 if stack is stacks.MPICH else 2
    assert f"{sharing} ranks shared a window" in output


def test_mpich_shares_windows_given_a_common_dev_shm(user_node):
    container = cluster.podman("-v", "/dev/shm:/dev/shm", "-e", "MPIR_CVAR_NOLOCAL=0")
    command = [*RUN, *container, programs.build(stacks.MPICH, "rma"), "shared"]
    assert "2 ranks shared" in user_node.run_job(stacks.MPICH.launch(2, command), 2)


@programs.each_stack
def test_host_process_and_container(user_node, stack):
    command = messages(stack, "--private=user,pid,ipc,mnt")
    user_node.run_job(two_kinds(stack, [*RUN, *command], rank("podman", command)), 2)


@pytest.mark.parametrize("releases", [("1.14", "1.15"), ("1.18", "1.22")])
def test_two_releases_of_ucx(user_node, releases):
    command, ranks = messages(stacks.MPICH), []
    for release in releases:
        libraries = paths.CONDA / f"ucx-{release}/lib"
        container = [*RUN, *cluster.podman(f"--env=LD_LIBRARY_PATH={libraries}")]
        assert f"{libraries}/libucp.so" in user_node.run(
            [*container, "ldd", command[0]]
        )
        ranks.append([*container, *command])
    user_node.run_job(two_kinds(stacks.MPICH, *ranks), 2)


@pytest.mark.parametrize(
    ("stack", "btl"),
    [
        (stacks.OMPI4, "self,vader"),
        (stacks.OMPI5, "self,sm"),
        (stacks.OMPI5, "self,uct"),
        (stacks.OMPI5, "self,sm,uct"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_ob1(user_node, stack, btl):
    mca = f"--mca pml ob1 --mca btl {btl} --mca btl_uct_memory_domains xns".split()
    command = [programs.build(stack, "messages"), "--private=user,pid,ipc,mnt"]
    user_node.run_job(stack.launch(2, [*mca, *rank("podman", command)]), 2)


def test_one_container_for_the_node(user_node):
    container = cluster.podman(
        f"--volume={paths.PREFIX}:/opt/xns:ro", "--net=none", "--rm"
    )
    job = stacks.OMPI4.launch(2, ["/opt/xns/bin/xns", "run", *messages(stacks.OMPI4)])
    user_node.run_job([*container, "env", "UCX_TLS=xns,self", *job], 2)


@programs.each_stack
def test_xns_run_inside_each_container(user_node, stack):
    """As in a pod: every rank has pid 1, and its own /dev/shm."""
    shared = pathlib.Path("/dev/shm/job")
    user_node.run(["mkdir", shared])
    command = stacks.FULL.wrap([*RUN, "--dir", shared, *messages(stack)], shared)
    user_node.run_job(stack.launch(2, command), 2)


@pytest.mark.parametrize("runtime", ["podman", "apptainer-containall"])
def test_a_named_directory(user_node, runtime):
    command = [*RUN, "--dir=/dev/shm", *cluster.RUNTIMES[runtime][0]]
    user_node.run_job(stacks.OMPI4.launch(2, [*command, *messages(stacks.OMPI4)]), 2)


def test_charliecloud_can_still_join(user_node):
    # The job keeps the first rank alive until the second has joined it.
    script = 'readlink /proc/self/ns/user; exec "$@" >/dev/null'
    shell = ["sh", "-c", script, "sh", *messages(stacks.OMPI4)]
    command = [*RUN, *cluster.charliecloud("--join"), *shell]
    first, second = user_node.run(stacks.OMPI4.launch(2, command)).split()
    assert first == second


def test_charliecloud_with_a_cleared_environment(user_node):
    command = [*RUN, *cluster.charliecloud("--unset-env=*")]
    user_node.run_job(stacks.OMPI4.launch(2, [*command, *messages(stacks.OMPI4)]), 2)

    text = "'$HOME:$a'"
    show = [*command, "/usr/bin/printenv", "UCX_X"]
    assert user_node.run(show, {"UCX_X": text}) == f"{text}\n"


def test_podman_in_the_hosts_pid_namespace(user_node):
    command = [*RUN, *cluster.podman("--pid=host"), *messages(stacks.OMPI4)]
    user_node.run_job(stacks.OMPI4.launch(2, command), 2)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize(
    ("stack", "runtime"),
    [(stack, "podman") for stack in stacks.STACKS]
    + [(stacks.OMPI4, name) for name in ("apptainer", "charliecloud", "bwrap")],
    ids=lambda value: getattr(value, "name", value),
)
def test_nothing_remains_after_a_signal(user_node, stack, runtime, number):
    files, processes = user_node.files(), user_node.processes()
    job = user_node.start(stack.launch(2, rank(runtime, messages(stack, "--linger"))))
    assert job.stdout.readline().startswith("passed")
    assert any(name.endswith(".seg") for name in user_node.files())

    job.send_signal(number)
    job.communicate(timeout=30)
    wait_until(lambda: user_node.processes() == processes, "all have gone")
    assert user_node.containers() == []
    assert user_node.files() == files


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_while_podman_starts(user_node, number):
    processes = user_node.processes()
    process = user_node.start(rank("podman", ["sleep", "100"]))
    wait_until(lambda: "conmon" in user_node.processes().values(), "it is being made")
    process.send_signal(number)
    assert process.wait(30) == -number
    wait_until(lambda: user_node.processes() == processes, "all have gone")
    assert user_node.containers() == []


@each_runtime
def test_text_and_status_pass_unchanged(user_node, runtime):
    words = ["a b", "'", '"', "a,b", "$HOME", "$(id)", "`id`", "\\", "", "*", "a\nb"]
    text = " ".join(words)
    script = (
        "import json, os, sys;"
        "print(json.dumps([input(), os.environ['OMPI_TEXT'], *sys.argv[1:]]));"
        "exit(42)"
    )
    command = rank(runtime, ["/usr/bin/python3", "-c", script, *words])
    output = user_node.run(command, {"OMPI_TEXT": text}, status=42, input="in\n")
    assert json.loads(output) == ["in", text, *words]


@each_runtime
def test_a_handler_gets_its_signal(user_node, runtime):
    script = "trap 'exit 7' USR1; echo; while :; do sleep 0.05; done 2>/dev/null"
    process = user_node.start(rank(runtime, ["sh", "-c", script]))
    assert process.stdout.readline() == "\n"
    process.send_signal(signal.SIGUSR1)
    assert process.wait(30) == 7


@pytest.mark.parametrize("runtime", ["podman", "apptainer", "bwrap"])
def test_the_plugin_is_read_only(user_node, runtime):
    script = 'grep " $LD_PRELOAD " /proc/self/mountinfo | cut -d" " -f6'
    assert user_node.run(rank(runtime, ["sh", "-c", script])).split()[-1][:3] == "ro,"


def test_an_images_entry_point_and_settings_are_kept(user_node):
    changes = [
        'ENTRYPOINT ["printenv", "UCX_TLS"]',
        'CMD ["OMPI_MCA_pml", "LD_PRELOAD"]',
        "USER 1234",
        "ENV UCX_TLS=sm",
        "ENV OMPI_MCA_pml=ob1",
        "ENV LD_PRELOAD=libm.so.6",
    ]
    user_node.import_image(*changes)
    tls, pml, preload = user_node.run(rank("podman", [])).split()
    assert (tls, pml) == ("sm,xns", "ob1")
    assert re.fullmatch(rf"libm.so.6:.*/{paths.PLUGIN.name}", preload)


def test_apptainer_run_starts_the_runscript(user_node):
    runscript = cluster.ROOT / ".singularity.d/runscript"
    file = user_node.path(runscript)
    file.parent.mkdir()
    file.write_text('#!/bin/sh\necho "$OMPI_MCA_pml $1"')
    file.chmod(0o755)
    assert user_node.run([*RUN, *cluster.apptainer(verb="run"), "$x"]) == "ucx $x\n"


@pytest.mark.parametrize("head", ["podman run", "apptainer exec", "ch-run", "bwrap"])
def test_the_runtimes_own_options_are_all_understood(user_node, head):
    """Each option in --help, with its values, must leave the image in its place."""
    usage = re.findall(
        r"^ +(?:(-\w), )?(--[a-z][\w-]+)"
        r"((?:[ =][\w:<>/|=\[\]-]+)*)(?:  | [A-Z][a-z]|$)",
        user_node.run([*head.split(), "--help"]),
        re.MULTILINE,
    )
    assert len(usage) > 15
    options = []
    for short, long, values in usage:
        count = len(values.split()) if head == "bwrap" else min(len(values), 1)
        if long != "--detach":
            for name in filter(None, (short, long)):
                options += [name, *["value"] * count]

    words = shlex.split(
        user_node.run([*RUN, "-n", *head.split(), *options, "IMAGE", "app"])
    )
    start = words.index(head.split()[-1]) + 1
    assert words[start : start + len(options)] == options
    assert words[start + len(options)] != "IMAGE"
    assert paths.PLUGIN.name not in " ".join(words[words.index("IMAGE") :])
