# SPDX-License-Identifier: BSD-3-Clause
"""`xns run` without MPI: settings, directories, signals and command lines."""

import json
import os
import random
import shlex
import signal
import subprocess

import paths
import pytest
from mpi.node import Node, wait_until

RUN = [paths.XNS, "run"]
BWRAP = ["bwrap", "--unshare-all", "--dev-bind", "/", "/", "--proc", "/proc"]
PRINT_ARGV = ["python3", "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
FAILED = 125

with_and_without_container = pytest.mark.parametrize(
    "container", [[], BWRAP], ids=["host", "bwrap"]
)
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be two users")


@pytest.fixture
def node():
    with Node() as node:
        yield node


def environment(node, *words, **env):
    entries = node.run([*RUN, *words, "env", "-0"], env).split("\0")[:-1]
    return dict(entry.split("=", 1) for entry in entries)


def dry_run(node, *words, **env):
    """The words that would run, without the assignments in front of them."""
    printed = shlex.split(node.run([*RUN, "--dry-run", *words], env))
    return printed[printed.index(words[0]) :]


@with_and_without_container
def test_users_settings_win(node, container):
    own = {
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_pml_ucx_tls": "rc_verbs",
        "MPIR_CVAR_NOLOCAL": "0",
        "UCX_ALLOC_PRIO": "heap",
    }
    assert environment(node, *container)["UCX_ALLOC_PRIO"].startswith("md:xns,")
    seen = environment(node, *container, LD_PRELOAD="libm.so.6", **own)
    assert own.items() <= seen.items()
    assert not {"OMPI_MCA_opal_common_ucx_tls", "OMPI_MCA_osc"} & seen.keys()
    assert seen["LD_PRELOAD"].startswith("libm.so.6:/")
    assert seen["LD_PRELOAD"].endswith(paths.PLUGIN.name)


def test_running_twice_changes_nothing(node):
    assert environment(node, *RUN, UCX_TLS="sm") == environment(node, UCX_TLS="sm")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("sm,self", "sm,self,xns"),
        ("self,shm", "self,shm,xns"),
        ("mm", "mm,xns"),
        ("^sm", "^sm,xns"),
        ("^tcp,shm", "^tcp,shm,xns"),
        (" SM , Self\r", "sm,self,xns"),
        ("xns,sm", "xns,sm"),
        ("^xns", "^xns"),
        ("posix,sysv,tcp", "posix,sysv,tcp"),
        ("gsm,smx,\\sm", "gsm,smx,\\sm"),
    ],
)
def test_aliases_cover_xns(node, given, expected):
    assert environment(node, UCX_TLS=given)["UCX_TLS"] == expected


@pytest.mark.parametrize(("tls", "chosen"), [("sm,self", True), ("^sm", False)])
def test_ucx_obeys_the_aliases(node, tls, chosen):
    resources = node.run([*RUN, "ucx_info", "-p", "-ut"], {"UCX_TLS": tls})
    assert "self/" in resources
    assert ("xns/" in resources) == chosen


def test_each_job_has_a_private_directory_while_it_runs(node):
    script = 'stat -c "%n %a" "$UCX_XNS_DIR"; touch "$UCX_XNS_DIR/$$"; read line'
    ranks = [
        node.start(
            [*RUN, "sh", "-c", script], {"PMIX_NAMESPACE": job}, stdin=subprocess.PIPE
        )
        for job in ("a", "a", "../b")
    ]
    dirs, modes = zip(*(rank.stdout.readline().split() for rank in ranks), strict=True)
    assert dirs[0] == dirs[1] != dirs[2]
    assert set(modes) == {"700"}

    ranks[0].communicate()
    assert node.path(dirs[0]).is_dir()
    for rank in ranks[1:]:
        rank.communicate()
    assert node.files() == []


def test_ranks_may_come_and_go_in_any_order(node):
    one = shlex.join(map(str, [*RUN, "sh", "-c", 'touch "$UCX_XNS_DIR/$$"']))
    loop = f"for i in $(seq 40); do {one}; done"
    assert node.run(["sh", "-c", f"{loop} & {loop} & {loop}; wait"]) == ""
    assert node.files() == []


@with_and_without_container
def test_standard_descriptors_may_be_closed(node, container):
    # Another job's end would remove the directory, if nobody held it.
    script = 'PMIX_NAMESPACE=other UCX_XNS_DIR= "$0" run true; test -d "$UCX_XNS_DIR"'
    rank = [*RUN, *container, "sh", "-c", script, paths.XNS]
    node.run(["sh", "-c", 'exec "$@" <&- >&-', "sh", *rank])


def test_cleaning_follows_no_link(node):
    node.run(["sh", "-c", "mkdir /dev/shm/keep; touch /dev/shm/keep/file"])
    script = 'cd "$UCX_XNS_DIR"; mkdir sub; ln -s /dev/shm/keep sub/link'
    node.run([*RUN, "sh", "-c", script])
    assert node.files() == ["keep", "keep/file"]


@pytest.mark.parametrize(
    "plant",
    [
        'ln -s /dev/shm "$0"',
        'mkdir -m 777 "$0"',
        'touch "$0"',
        pytest.param('install -d -m 700 -o 61001 "$0"', marks=as_root),
    ],
)
def test_a_planted_job_directory_is_refused(node, plant):
    path = environment(node)["UCX_XNS_DIR"]
    node.run(["sh", "-c", plant, path])
    assert f"'{path}' is a link, belongs" in node.run([*RUN, "true"], status=FAILED)


@pytest.mark.parametrize("typed", ["/dev/shm/a b", " /dev/shm//a b/\r", "dev/shm/a b"])
def test_a_named_directory_is_made_and_kept(node, typed):
    assert environment(node, "--dir", typed)["UCX_XNS_DIR"] == "/dev/shm/a b"
    assert environment(node, *BWRAP, UCX_XNS_DIR=typed)["UCX_XNS_DIR"] == "/dev/shm/a b"
    assert node.files() == ["a b"]


@as_root
@pytest.mark.parametrize("plant", ["mkdir -m 777", "ln -s /dev/shm"])
def test_another_users_directory_is_refused(node, plant):
    node.run(["sh", "-c", f"{plant} /dev/shm/d; chown -h 61001 /dev/shm/d"])
    output = node.run([*RUN, "--dir=/dev/shm/d/", "true"], status=FAILED)
    assert "belongs to uid 61001" in output


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "a command is missing"),
        (["--frob", "true"], 2, "unrecognized option"),
        (["no-such-program"], 127, "cannot run 'no-such-program'"),
        (["/etc/passwd"], 126, "Permission denied"),
        ([*BWRAP, "no-such-program"], 127, "cannot run 'no-such-program'"),
        (["--dir=/etc/passwd", "true"], FAILED, "Not a directory"),
        (["bwrap", "--unshare-all"], FAILED, "names no command"),
        (["bwrap", "--version", "true"], FAILED, "without running xns-init"),
        ("podman run --pid=host -eLD_PRELOAD=a image".split(), FAILED, "replace the"),
        (["podman", "exec", "name", "run"], FAILED, "starts no container"),
        (["podman", "run", "--name"], FAILED, "starts no container"),
        (["podman", "run", "-itd", "image"], FAILED, "drop --detach"),
        (["--dir=/dev/shm/a:b", "podman", "run", "image"], FAILED, "without ':'"),
    ],
)
def test_bad_input_is_explained(node, words, status, message):
    assert message in node.run([*RUN, *words], status=status)
    assert node.files() == []


@with_and_without_container
def test_status_and_standard_input_pass_through(node, container):
    shell = [*RUN, *container, "sh", "-c"]
    assert node.run([*shell, "cat; exit 42"], input="text", status=42) == "text"
    node.run([*shell, "kill -USR2 $$"], status=-signal.SIGUSR2)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once(node, send):
    # Real-time signals queue, so that a second copy cannot hide behind the first.
    script = """
import signal
watched = {signal.SIGRTMIN, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, watched)
print(flush=True)
signal.sigwait({signal.SIGRTMIN})
print(flush=True)
signal.sigwait({signal.SIGTERM})
exit(7 + len(signal.sigpending()))
"""
    rank = node.start([*RUN, *BWRAP, "python3", "-c", script], start_new_session=True)
    for number in (signal.SIGRTMIN, signal.SIGTERM):
        assert rank.stdout.readline() == "\n"
        send(rank.pid, number)
    assert rank.wait(30) == 7


@pytest.mark.parametrize(
    "container", [[], BWRAP, ["bwrap", "--new-session", "--dev-bind", "/", "/"]]
)
def test_nothing_outlives_sigkill(node, container):
    script = 'touch "$UCX_XNS_DIR/file"; sleep 100 & echo; wait'
    rank = node.start([*RUN, *container, "sh", "-c", script], start_new_session=True)
    assert rank.stdout.readline() == "\n"
    os.killpg(rank.pid, signal.SIGKILL)
    rank.communicate(timeout=30)
    wait_until(lambda: not node.processes(), "all have gone")
    assert node.files() == []


def test_the_binding_survives_a_runtime_that_resets_it(node, tmp_path):
    runtime = tmp_path / "bwrap"
    runtime.write_text('#!/bin/sh\nexec taskset -c 0-1023 bwrap "$@"')
    runtime.chmod(0o755)
    cpu = str(max(os.sched_getaffinity(0)))
    show = ["grep", "Cpus_allowed_list", "/proc/self/status"]
    output = node.run(["taskset", "-c", cpu, *RUN, runtime, *BWRAP[1:], *show])
    assert output.split()[1] == cpu


def test_ranks_get_distinct_pids(node):
    command = [*RUN, *BWRAP, "sh", "-c", "echo $$"]
    pids = {node.run(command, {"PMIX_RANK": rank}) for rank in (0, 1, 2, 100)}
    assert len(pids) == 4


def test_only_the_launchers_variables_enter(node):
    wanted = {"PMIX_RANK": "1", "OMPI_X": "$a 'b", "SLURM_PROCID": "1", "UCX_X": ""}
    unwanted = {"SECRET": "1", "SLURM_JWT": "1", "OPAL_PREFIX": "/host"}
    container = [*BWRAP, "--clearenv", "--setenv", "PMI_RANK", "own"]
    seen = environment(node, *container, PMI_RANK="0", **wanted, **unwanted)
    assert (wanted | {"PMI_RANK": "own"}).items() <= seen.items()
    assert not unwanted.keys() & seen.keys()


def test_a_uid_that_pmix_would_refuse_is_explained(node):
    env = {"PMIX_SERVER_URI4": "job.0;tcp4://127.0.0.1:1"}
    output = node.run([*RUN, *BWRAP, "--uid", "61001", "true"], env, status=FAILED)
    assert "PMIx admits only uid" in output


def test_each_generation_of_pmix_client_is_relayed(node):
    uris = {f"PMIX_SERVER_URI{n}": "job.0;tcp4://192.0.2.1:1" for n in (2, 41, 51, 61)}
    seen = environment(node, *BWRAP, **uris)
    (relayed,) = {seen[name] for name in uris}
    assert relayed.startswith("job.0;tcp4://127.0.0.1:")


def random_words(rng):
    pieces = [
        *" \t\n'\"\\$`,;:=*?~#!&|<>(){}é",
        "$(id)",
        "--",
        "-e",
        "--net=none",
        "run",
    ]
    return ["".join(rng.choices(pieces, k=rng.randrange(5))) for _ in range(12)]


@pytest.mark.parametrize("seed", range(10))
def test_arguments_arrive_unchanged(node, seed):
    words = random_words(random.Random(seed))
    for container in ([], BWRAP):
        assert json.loads(node.run([*RUN, *container, *PRINT_ARGV, *words])) == words

    printed = node.run([*RUN, "--dry-run", *PRINT_ARGV, *words])
    assert json.loads(node.run(["sh", "-c", printed])) == words

    for head in (["podman", "run"], ["docker", "run"], ["apptainer", "exec"]):
        assert dry_run(node, *head, "image", "app", *words)[-13:] == ["app", *words]


@pytest.mark.parametrize(
    "line",
    [
        "podman run -it -eA=b --rootfs | /root app",
        "podman --root /r --syslog container run --name run -v a:b -- | image",
        "docker -H unix:///nowhere run -ite A=b --rm=false -w /w | image --net=x",
        "singularity -s exec -eB /a -C --pwd /w | image app -B",
        "ch-run -b /a -wc /w | image -- app -b",
        "ch-run -W4g | image -- app arg",
        "bwrap --overlay a b c --setenv A -- --tmpfs /t | -- app --bind",
    ],
)
def test_additions_go_between_options_and_image(node, line):
    before, after = (part.split() for part in line.split("|"))
    words = dry_run(node, *before, *after, PMIX_RANK="0")
    if before[-1] == "--":
        after.insert(0, before.pop())
    assert words[: len(before)] == before
    assert words[len(before)].startswith("--") and words[len(before)] != "--"
    assert [word for word in words if "xns-init" not in word][-len(after) :] == after

    for unsafe in ("privileged", "cap-add", "pid=", "ipc=", "env-host", "psec"):
        assert unsafe not in " ".join(words)
    assert node.files() == []


@pytest.mark.parametrize("engine", ["podman", "docker"])
def test_the_host_network_is_only_a_default(node, engine):
    assert "--network=host" in dry_run(node, engine, "run", "image", "--net=none")
    for choice in (["--net=none"], ["--network", "mine"]):
        assert "--network=host" not in dry_run(node, engine, "run", *choice, "image")


def test_a_mount_that_the_user_has_is_not_repeated(node):
    env = {"UCX_XNS_DIR": "/d"}
    assert "--volume=/d:/d" in dry_run(node, "podman", "run", "image", **env)
    words = dry_run(node, "podman", "run", "-v/d:/d:z", "image", **env)
    assert "--volume=/d:/d" not in words
