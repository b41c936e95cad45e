# SPDX-License-Identifier: BSD-3-Clause
"""What info and doctor print, and how they take a wrong call."""

import json
import os
import pathlib
import re
import subprocess

import commands
import paths
import pytest
from doctor import cli
from libxns import processes


def xns(*arguments, env=None):
    return commands.run([paths.XNS, *map(str, arguments)], env)


def test_info_agrees_with_proc(root):
    process = root.unshare("user", "pid", "net")
    root.map_ids(process, {7: processes.USER})
    process.become(7).set_dumpable(False)

    info = json.loads(xns("info", "--json", process.pid).stdout)
    boot_id = pathlib.Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    assert (info["pid"], info["boot_id"], info["dumpable"]) == (1, boot_id, "no")
    assert (info["uid"]["real"], info["uid"]["inside"]) == (processes.USER, 7)
    assert info["gid_map"] == [f"7:{processes.USER}:1"]
    assert info["not_allowed_to_read"] == []
    text = xns("info", process.pid).stdout
    for name in processes.NAMESPACES:
        inode = os.stat(f"/proc/{process.pid}/ns/{name}").st_ino
        assert info["namespaces"][name] == inode
        assert re.search(rf"^  {name} +{inode}$", text, re.MULTILINE)


def test_without_root_they_say_what_they_could_not_read(root, prefix):
    own = root.fork().become(processes.USER)
    command = [*cli.AS_USER, prefix / "bin/xns"]
    info = commands.run([*command, "info", str(own.pid)]).stdout
    assert re.search("^not allowed to read +none$", info, re.MULTILINE)
    info = commands.run([*command, "info", str(root.pid)]).stdout
    assert re.search("^not allowed to read .*namespaces", info, re.MULTILINE)

    result = commands.run([*command, "doctor", str(own.pid), str(root.pid)])
    assert re.search("Not allowed to read, of B: environ, .*namespaces", result.stdout)
    assert "of A" not in result.stdout
    assert re.search(r"^socket +unknown +unknown", result.stdout, re.MULTILINE)


def test_text_report():
    result = xns("doctor", "--", *cli.bwrap("--unshare-ipc", "--tmpfs", "/dev/shm"))
    assert result.returncode == 1
    for line in (
        r"ipc ns +\d+ +\d+ +\d+ +System V; stock UCX falls back to TCP",
        r"sysv +no +no +the IPC namespaces differ",
        r"fault: dir-not-common \(A, B\)",
        r"  flags: --bind /dev/shm /dev/shm",
        r"Faults found\.",
    ):
        assert re.search(f"^{line}$", result.stdout, re.MULTILINE), result.stdout


def test_outside_text_stays_text():
    env = {"UCX_XNS_DIR": os.fsdecode(b"/no\x1b[2J\n$(x)\xff")}
    assert "/no\\x1b[2J\\x0a$(x)\ufffd" in xns("doctor", env=env).stdout
    assert "\\x1b" in cli.Doctor()(env=env)["dir-missing"]["cause"]


def test_banner_from_the_command_is_ignored():
    command = ["sh", "-c", 'printf "welcome\\nno line end"; exec "$0"']
    assert cli.Doctor()("--", *command).findings == []


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("info x", "'x' is not a pid"),
        ("info 0", "'0' is not a pid"),
        ("info 1 2", "give one pid"),
        ("info GONE", "there is no process"),
        ("ls --wide", "unrecognized option"),
        ("doctor 1", "give two pids"),
        ("doctor podman run image", "'--' and a command line"),
        ("doctor 1 -- true", "give two pids"),
        ("doctor 1 GONE", "there is no process"),
        ("doctor --timeout=soon", "not a number of seconds"),
        ("doctor -- no-such-program", "No such file"),
        ("doctor -- false", "did not run the probe"),
        ("doctor -- podman images", "starts no container"),
        ("doctor -- podman run -d image", "drop --detach"),
        ("doctor -- podman run --detach=true image", "drop --detach"),
        ("doctor -t 1 -- tail -f /dev/null -qn0", "no answer from 'tail' in 1 s"),
    ],
)
def test_wrong_call(arguments, message):
    with subprocess.Popen(["true"]) as gone:
        pass
    result = xns(*arguments.replace("GONE", str(gone.pid)).split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
