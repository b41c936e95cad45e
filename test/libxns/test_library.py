# SPDX-License-Identifier: BSD-3-Clause
"""libxns, as installed."""

import concurrent.futures
import ctypes
import errno
import os
import random
import re
import subprocess

import commands
import paths
import pytest
from libxns import binding, pairs, processes
from libxns.binding import Identity

PROCESS, CREDENTIALS, NAMESPACES = 1, 2, 4


def test_verdicts_agree_with_the_kernel(as_root, prefix):
    wrong, counts = pairs.check(prefix / "lib/libxns.so.0", range(300))
    print(pairs.summary(counts))
    assert not wrong

    # Answering "unknown" throughout would be right too.
    for view, most_unknown in ("root", 0.15), ("itself", 0.6):
        for mechanism in binding.MECHANISMS:
            unknown, no, yes = (counts[view, mechanism, a] for a in binding.ANSWERS)
            assert min(yes, no) >= 30
            assert unknown <= most_unknown * (unknown + no + yes)


def verdict(caller, target, mechanism):
    return Identity.take(caller.pid).access(Identity.take(target.pid), mechanism)


def user(process, uid=processes.USER):
    return process.fork().become(uid)


def test_each_refusal_has_its_reason(root):
    caller = user(root)
    assert verdict(caller, user(root), "proc-fd") == ("yes", "nothing forbids it")

    hidden, capable = user(root), root.fork()
    hidden.set_dumpable(False)
    capable.set_ids([processes.USER] * 4, [processes.USER] * 4)
    nested = root.unshare("user")
    root.map_ids(nested, {0: processes.USER})
    for target, mechanism, reason in [
        (user(root, processes.USER + 1), "file", "owners differ"),
        (user(root, processes.USER + 1), "cma", "ids differ"),
        (hidden, "cma", "not dumpable"),
        (capable, "cma", "more capabilities"),
        (nested.become(0), "cma", "user namespaces differ"),
        (user(root.unshare("pid")), "cma", "PID namespaces differ"),
        (user(root.unshare("ipc")), "sysv", "IPC namespaces differ"),
        (user(root.unshare("net")), "socket", "network namespaces differ"),
    ]:
        answer, text = verdict(caller, target, mechanism)
        assert answer == "no" and reason in text


def test_seccomp_filter_makes_it_unknown(root):
    caller = root.fork()
    caller.install_filter(processes.cma_filter())
    answer, reason = verdict(caller, root, "cma")
    assert answer == "unknown" and "seccomp" in reason


def test_hidepid(root):
    inside = root.unshare("pid", "mnt")
    inside.mount("proc", "/proc", "proc", options="hidepid=2")
    caller = user(inside)
    answer, reason = verdict(caller, inside, "proc-fd")
    assert answer == "no" and "hidepid" in reason
    assert "hidepid" in caller.identity(1, None)
    assert "no process 999" in caller.identity(999, None)


def test_owned_directory_compares_users_of_sibling_namespaces(root, shm_dir):
    def rank(uid):
        process = root.unshare("user")
        root.map_ids(process, {0: uid})
        return Identity.unpack(process.become(0).identity(0, bytes(shm_dir)))

    os.chmod(shm_dir, 0o777)
    assert rank(processes.USER).same("user", rank(processes.USER)) == "unknown"
    os.chown(shm_dir, processes.USER, processes.USER)
    assert rank(processes.USER).same("user", rank(processes.USER)) == "yes"
    assert rank(processes.USER).same("user", rank(processes.USER + 1)) == "no"


def test_same_namespace(root):
    first = Identity.take(root.pid)
    for number, name in enumerate(processes.NAMESPACES):
        other = Identity.take(root.unshare(name).pid)
        answers = [first.same("namespace", other, n) for n in range(8)]
        assert answers == ["no" if n == number else "yes" for n in range(7)] + [
            "unknown"
        ]


def test_changes(root):
    root.identity(0, None)
    assert root.changes() == 0
    assert root.fork().changes() == PROCESS
    root.call("unshare", processes.NAMESPACES["ipc"])
    assert root.changes() == NAMESPACES
    root.call("seteuid", processes.USER)
    assert root.changes() == NAMESPACES | CREDENTIALS


def test_fork_shows_between_two_pids_1(root):
    parent = root.unshare("pid")
    parent.identity(0, None)
    parent.call("unshare", processes.NAMESPACES["pid"])
    assert parent.fork().changes() == PROCESS | NAMESPACES


def test_threads_keep_their_own_errors():
    changes = ctypes.CDLL(binding.PATH).xns_identity_changes
    first = Identity.take(0)

    def work(number):
        with pytest.raises(OSError, match=f"-{number} is not a pid"):
            Identity.take(-number)
        return Identity.take(0).access(first, "cma")[0], changes(first)

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        results = set(pool.map(work, range(1, 400)))
    assert results == {(first.access(first, "cma")[0], 0)}


def test_process_that_is_gone():
    with subprocess.Popen(["true"]) as child:
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        with pytest.raises(ProcessLookupError, match="has exited"):
            Identity.take(child.pid)
    with pytest.raises(ProcessLookupError, match=f"no process {child.pid}"):
        Identity.take(child.pid)


def test_packing():
    identity = Identity.take(0)
    packed = identity.pack()
    assert Identity.unpack(packed + bytes(100)).pack() == packed
    with pytest.raises(OSError, match="XNS_PACKED_MAX") as failure:
        identity.pack(len(packed) - 1)
    assert failure.value.errno == errno.ERANGE


def test_bad_bytes():
    packed = Identity.take(0).pack()
    generator = random.Random(1)
    cases = [(packed[:3] + b"\x09" + packed[4:], "format 9")]
    for i in range(len(packed)):
        cases.append((packed[:i], f"cut short at {i} bytes"))
        cases.append((generator.randbytes(i + 4), "not a packed identity"))
        if i >= 4:
            flipped = packed[:i] + bytes([packed[i] ^ 1]) + packed[i + 1 :]
            cases.append((flipped, "damaged"))
    for data, message in cases:
        with pytest.raises(OSError, match=message):
            Identity.unpack(data)


@pytest.mark.parametrize("compiler", ["cc -std=c99 -xc", "c++ -std=c++11 -xc++"])
def test_example_builds_outside_the_tree(compiler, tmp_path):
    library = paths.PREFIX / "lib"
    env = {"PKG_CONFIG_PATH": library / "pkgconfig", "LD_LIBRARY_PATH": library}
    script = f"""cd "$0" && {compiler} -Wall -Wpedantic -Werror "$1" -o reach \
        $(pkg-config --cflags --libs xns) && unshare -r --ipc ./reach send | ./reach"""
    example = paths.PREFIX / "share/doc/ucx-xns/reach.c"
    result = commands.run(["sh", "-c", script, tmp_path, example], env)
    assert "sysv: no, the IPC namespaces differ\n" in result.stdout, result


def test_exports_are_those_of_the_header_and_each_has_a_page():
    header = (paths.PREFIX / "include/xns/xns.h").read_text()
    declared = set(re.findall(r"^\w.*?\b(xns_\w+)\(", header, re.MULTILINE))
    symbols = commands.run(["nm", "-D", "--defined-only", binding.PATH]).stdout
    assert set(re.findall(r" T (\S+)", symbols)) == {f"{n}@@XNS_1" for n in declared}
    for name in declared:
        page = commands.run(["man", "-M", paths.PREFIX / "share/man", "3", name])
        assert f"{name}(" in page.stdout, page
