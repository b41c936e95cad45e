# SPDX-License-Identifier: BSD-3-Clause
"""Real processes, in whatever namespaces and with whatever credentials. Needs root."""

import contextlib
import errno
import functools
import marshal
import os
import pathlib
import socket
import struct
import subprocess

NAMESPACES = {
    "user": 0x10000000,
    "pid": 0x20000000,
    "ipc": 0x08000000,
    "mnt": 0x00020000,
    "net": 0x40000000,
    "uts": 0x04000000,
    "cgroup": 0x02000000,
}
MS_RDONLY, MS_REMOUNT, MS_BIND, MS_REC, MS_PRIVATE = 1, 32, 1 << 12, 1 << 14, 1 << 18
USER = 54321  # Any uid but root's


def cma_filter(kill=False):
    """A seccomp program against process_vm_readv."""
    number = {"x86_64": 310, "aarch64": 270}[os.uname().machine]
    load, jump_if_equal, give = 0x20, 0x15, 0x06
    program = [
        (load, 0, 0, 0),
        (jump_if_equal, 0, 1, number),
        (give, 0, 0, 0x80000000 if kill else 0x00050000 | errno.EPERM),
        (give, 0, 0, 0x7FFF0000),
    ]
    return b"".join(struct.pack("HBBI", *line) for line in program)


class Process:
    """Runs process_main.py, whose functions are this object's methods."""

    def __init__(self, stack):
        self._stack = stack
        self._channel, self.far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._channel.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self._channel.settimeout(60)
        self.pid = None
        stack.enter_context(self._channel)

    def receive(self):
        self.far_end.close()
        message, ancillary, _, _ = self._channel.recvmsg(65536, 64)
        self.pid = struct.unpack("3i", ancillary[0][2])[0]
        result, error = marshal.loads(message)
        assert error is None, error
        return result

    def _request(self, name, *arguments):
        self._channel.send(marshal.dumps((name, arguments)))
        return self.receive()

    def __getattr__(self, name):
        return functools.partial(self._request, name)

    def fork(self, stack=None):
        """The child ends with the ExitStack, by default its parent's."""
        child = Process(stack or self._stack)
        self._channel.send(marshal.dumps(("fork", ())))
        socket.send_fds(self._channel, [b"."], [child.far_end.fileno()])
        self.receive()
        child.receive()
        return child

    def unshare(self, *names):
        """A descendant in new namespaces. A user namespace has no ids yet."""
        child = self.fork()
        child.call("unshare", sum(NAMESPACES[name] for name in names))
        if "mnt" in names:
            child.mount("none", "/", flags=MS_REC | MS_PRIVATE)
        return child.fork() if "pid" in names else child

    def map_ids(self, child, inside_to_outside):
        text = "".join(f"{i} {o} 1\n" for i, o in inside_to_outside.items())
        for name in ("uid_map", "gid_map"):
            self.write_proc(f"{child.pid}/{name}", text)

    def mount(self, source, target, kind="", flags=0, options=""):
        source, target, kind = map(os.fsencode, (source, target, kind))
        self.call("mount", source, target, kind, flags, options.encode())

    def make_read_only(self, path):
        self.mount(path, path, flags=MS_BIND)
        self.mount(path, path, flags=MS_BIND | MS_REMOUNT | MS_RDONLY)

    def become(self, uid):
        """Turn into an ordinary process of that user."""
        self.set_ids([uid] * 4, [uid] * 4)
        self.set_capabilities(0, 0)
        return self


@contextlib.contextmanager
def start(library, env=None):
    """A process with our privileges, from which the others are forked."""
    program = pathlib.Path(__file__).with_name("process_main.py").read_text()
    with contextlib.ExitStack() as stack:
        host_proc = os.open("/proc", os.O_PATH)
        stack.callback(os.close, host_proc)
        waiting = stack.enter_context(contextlib.ExitStack())
        process = Process(stack)
        fds = process.far_end.fileno(), host_proc
        arguments = map(str, (fds[0], library, host_proc))
        command = ["/usr/bin/python3", "-I", "-S", "-c", program, *arguments]
        waiting.enter_context(
            subprocess.Popen(command, pass_fds=fds, env=env or {}, cwd="/")
        )
        process.receive()
        yield process
