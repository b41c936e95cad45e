# SPDX-License-Identifier: BSD-3-Clause
"""A PMIx client for two nodes: fences that carry megabytes, with each byte checked.

Before each fence one rank stops its step daemon for a while, so it must run as root.
"""

import ctypes
import os
import pathlib
import random
import signal
import socket
import struct
import time

SIZES = [1, 3 * 2**20 + 1, 900, 17000, 2 * 2**20]

# From the PMIx standard
BOOL, BYTE_OBJECT, GLOBAL = 1, 27, 3

# Where tcpi_bytes_acked and tcpi_bytes_received lie
TCP_INFO_BYTES = 120


class Proc(ctypes.Structure):
    _fields_ = [("nspace", ctypes.c_char * 256), ("rank", ctypes.c_uint32)]


class Value(ctypes.Structure):
    _fields_ = [
        ("type", ctypes.c_uint16),
        ("bytes", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("rest", ctypes.c_size_t),
    ]


class Info(ctypes.Structure):
    _fields_ = [
        ("key", ctypes.c_char * 512),
        ("flags", ctypes.c_uint32),
        ("value", Value),
    ]


PMIX = ctypes.CDLL("libpmix.so.2")
NOTHING = (None, ctypes.c_size_t(0))


def call(name, *arguments):
    status = getattr(PMIX, f"PMIx_{name}")(*arguments)
    assert status == 0, f"PMIx_{name} returned {status}"


def flag(key):
    return ctypes.byref(Info(key, 0, Value(BOOL, 1))), ctypes.c_size_t(1)


def blob(rank, size):
    """Random, or PMIx would compress it."""
    return random.Random(2 * size + rank).randbytes(size)


def stall_daemon():
    """No check depends on how long it lasts."""
    daemon = os.getppid()
    assert pathlib.Path(f"/proc/{daemon}/comm").read_text() == "slurmstepd\n"
    os.kill(daemon, signal.SIGSTOP)
    time.sleep(0.2)
    os.kill(daemon, signal.SIGCONT)


def exchange(me, size, staller):
    key, data = f"blob-{size}".encode(), blob(me.rank, size)
    value = Value(BYTE_OBJECT, ctypes.cast(data, ctypes.c_void_p), size)
    call("Put", GLOBAL, key, ctypes.byref(value))
    call("Commit")
    call("Fence", *NOTHING, *NOTHING)
    if me.rank == staller and size > 2**20:
        stall_daemon()
    call("Fence", *NOTHING, *flag(b"pmix.collect"))

    peer, answer = Proc(me.nspace, 1 - me.rank), ctypes.POINTER(Value)()
    call("Get", ctypes.byref(peer), key, *NOTHING, ctypes.byref(answer))
    found = ctypes.string_at(answer.contents.bytes, answer.contents.size)
    assert found == blob(peer.rank, size), f"a blob of {size} bytes differs"


def bytes_with_daemon():
    """PMIx itself talks to the daemon over TCP."""
    total = 0
    for link in pathlib.Path("/proc/self/fd").iterdir():
        if link.is_socket():
            with socket.socket(fileno=os.dup(int(link.name))) as stream:
                if stream.family == socket.AF_INET:
                    info = stream.getsockopt(socket.SOL_TCP, socket.TCP_INFO, 136)
                    total += sum(struct.unpack_from("QQ", info, TCP_INFO_BYTES))
    return total


def main():
    me = Proc()
    call("Init", ctypes.byref(me), *NOTHING)
    for serial, size in enumerate(SIZES):
        exchange(me, size, serial % 2)
    print(f"passed with {bytes_with_daemon()} bytes", flush=True)
    call("Finalize", *NOTHING)


if __name__ == "__main__":
    main()
