# SPDX-License-Identifier: BSD-3-Clause
"""Fuzzing the doctor's parsers."""

import fuzzing
import paths
import pytest

DIR = paths.SOURCE / "test/doctor/fuzz"
SOURCES = {
    "query": "tools/doctor/query ucs/sys/proc",
    "text": "tools/doctor/text tools/output",
}
TEXTS = [
    b"xns-reply 0 6869\r\n",
    b"\x001.22.0\x00",
    b"^xns,\\sm,rc",
    b'\xef\xbb\xbfpml = ^ucx # why\r\nib0 u2.0 "ib0 # 0" ""\n',
    b"7f00 bind:1 heap anon=3 N0=1 N1=2\n7f01 r-xp /lib/libucp.so.0\n",
]


@pytest.mark.extra
@pytest.mark.parametrize("target", SOURCES)
def test_fuzz(target, tmp_path):
    fuzzing.run(DIR / f"{target}.c", SOURCES[target], tmp_path, TEXTS)
