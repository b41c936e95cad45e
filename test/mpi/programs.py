# SPDX-License-Identifier: BSD-3-Clause
"""The MPI programs beside this file, built on demand for each stack."""

import functools

import paths
import pytest
import stacks

DIR = paths.BUILD / "test/mpi"


def param(stack):
    """A stack as a test's parameter."""
    marks = [pytest.mark.extra] if stack.from_conda else []
    return pytest.param(stack, id=stack.name, marks=marks)


each_stack = pytest.mark.parametrize("stack", [param(s) for s in stacks.STACKS])
each_open_mpi = pytest.mark.parametrize("stack", [param(s) for s in stacks.STACKS[:2]])


@functools.cache
def build(stack, name):
    DIR.mkdir(parents=True, exist_ok=True)
    return stack.compile(
        DIR / f"{name}-{stack.name}",
        paths.SOURCE / f"test/mpi/{name}.c",
        *("-Wall", "-Wextra", "-Werror"),
        *(["-loshmem"] if name.endswith("shmem") else []),
    )
