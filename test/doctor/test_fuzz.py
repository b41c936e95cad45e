# SPDX-License-Identifier: BSD-3-Clause
"""libFuzzer under ASan and UBSan. XNS_FUZZ_SECONDS is the time for each target."""

import os
import pathlib
import subprocess

import paths
import pytest
from doctor import libxns

SECONDS = os.environ.get("XNS_FUZZ_SECONDS", "2")
SOURCES = {
    "identity": "ucs/sys/access ucs/sys/creds ucs/sys/pack",
    "proc": "tools/doctor/query ucs/sys/proc ucs/sys/identity",
    "text": "tools/doctor/text tools/output",
}
TEXTS = [
    b"xns-reply 0 6869\r\n",
    b"\x001.22.0\x00",
    b"^xns,\\sm,rc",
    b'\xef\xbb\xbfpml = ^ucx # why\r\nib0 u2.0 "ib0 # 0" ""\n',
    b"7f00 bind:1 heap anon=3 N0=1 N1=2\n7f01 r-xp /lib/libucp.so.0\n",
]
PROC_FILES = "self/status self/stat self/uid_map sys/kernel/random/boot_id"


def build(target, directory):
    packages = "pkg-config --cflags --libs glib-2.0 json-c smartcols".split()
    source = paths.SOURCE / "src"
    command = [
        *"clang -g -O1 -fsanitize=fuzzer,address,undefined".split(),
        *("-fno-sanitize-recover=all", f"-I{paths.BUILD}", f"-iquote{source}"),
        paths.SOURCE / f"test/doctor/fuzz/{target}.c",
        *(source / f"{name}.c" for name in SOURCES[target].split()),
        paths.BUILD / ".libs/libxns_query.a",
        *subprocess.check_output(packages, text=True).split(),
    ]
    subprocess.run([*command, "-o", directory / target], check=True)
    return directory / target


@pytest.mark.extra
@pytest.mark.parametrize("target", SOURCES)
def test_fuzz(target, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    seeds = [libxns.Identity.take(0).pack(), bytes([1] * 512), *TEXTS]
    seeds += [pathlib.Path("/proc", name).read_bytes() for name in PROC_FILES.split()]
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)

    command = [build(target, tmp_path), f"-max_total_time={SECONDS}", "-timeout=20"]
    result = subprocess.run(
        [*command, corpus], cwd=tmp_path, capture_output=True, errors="replace"
    )
    assert result.returncode == 0, result.stderr[-4000:]
    print(result.stderr.splitlines()[-1])
