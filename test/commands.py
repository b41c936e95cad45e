# SPDX-License-Identifier: BSD-3-Clause
"""Running a command apart from the caller's environment."""

import subprocess

ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}


def run(command, env=None):
    return subprocess.run(
        command,
        env=ENVIRONMENT | {name: str(value) for name, value in (env or {}).items()},
        cwd="/",
        capture_output=True,
        text=True,
        timeout=120,
    )
