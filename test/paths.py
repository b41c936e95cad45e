# SPDX-License-Identifier: BSD-3-Clause
"""Where scripts/test has put things."""

import os
import pathlib

SOURCE = pathlib.Path(__file__).resolve().parent.parent
BUILD = pathlib.Path(os.environ.get("XNS_BUILD", SOURCE / "build"))
PREFIX = BUILD / "prefix"
XNS = PREFIX / "bin/xns"
PLUGIN = PREFIX / "lib/ucx/libuct_xns.so.0"

_CACHE = pathlib.Path(os.environ.get("XDG_CACHE_HOME", pathlib.Path.home() / ".cache"))
CONDA = pathlib.Path(os.environ.get("XNS_CONDA", _CACHE / "ucx-xns/conda"))
