# SPDX-License-Identifier: BSD-3-Clause
"""The installed libxns.so, through ctypes."""

import ctypes

import paths

PATH = paths.PREFIX / "lib/libxns.so.0"
ANSWERS = ("unknown", "no", "yes")
MECHANISMS = ("file", "proc-fd", "cma", "sysv", "socket")

_library = ctypes.CDLL(PATH)
_library.xns_last_error.restype = ctypes.c_char_p


def _check(result):
    if result < 0:
        raise OSError(-result, _library.xns_last_error().decode())
    return result


class Identity(ctypes.c_void_p):
    def __del__(self):
        _library.xns_identity_free(self)

    @classmethod
    def take(cls, pid, directory=None):
        identity = cls()
        _check(_library.xns_identity_take(pid, directory, ctypes.byref(identity)))
        return identity

    @classmethod
    def unpack(cls, data):
        identity, length = cls(), ctypes.c_size_t(len(data))
        _check(_library.xns_identity_unpack(data, length, ctypes.byref(identity)))
        return identity

    def pack(self, size=4096):
        buffer = ctypes.create_string_buffer(size)
        length = _check(_library.xns_identity_pack(self, buffer, ctypes.c_size_t(size)))
        return buffer.raw[:length]

    def access(self, target, mechanism):
        reason, number = ctypes.c_char_p(), MECHANISMS.index(mechanism)
        answer = _library.xns_access(self, target, number, ctypes.byref(reason))
        return ANSWERS[answer], reason.value.decode()

    def same(self, what, other, *arguments):
        return ANSWERS[getattr(_library, f"xns_same_{what}")(self, other, *arguments)]
