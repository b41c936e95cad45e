# SPDX-License-Identifier: BSD-3-Clause
"""What is measured: groups of rows, and who competes in each."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from stacks import CONDA, MPICH, OMPI4, OMPI5, STOCK_UCX, Stack

KB = 1024
MB = 1024 * KB


class Role(enum.Enum):
    SUBJECT = "xns between isolated ranks"
    PEER = "a stock stack with its defaults, on the bare host"
    LIMIT = "no library"
    OTHER = "shown for reference"


@dataclass(frozen=True)
class Row:
    pattern: str
    size: int
    offset: int = 0


@dataclass(frozen=True, eq=False)
class Contender:
    name: str
    role: Role
    channel: str
    variant: str = "-"
    stack: Stack | None = None
    xns: bool = False
    isolated: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    #: Runs this pattern, whatever the row's.
    pattern: str | None = None
    #: Runs only the rows of this pattern.
    only: str | None = None
    sizes: range = range(64 * MB + 1)


@dataclass(frozen=True, eq=False)
class Group:
    name: str
    title: str
    rows: Sequence[Row]
    contenders: Sequence[Contender]


def _rows(patterns: Sequence[str], sizes: Sequence[int]) -> list[Row]:
    # Odd sizes also lie at odd addresses.
    return [Row(p, s, 3 * (s % 2) * (s > 1)) for p in patterns for s in sizes]


_SMALL = [1, 8, 101, 1000, 4 * KB]
_MEDIUM = [10001, 16 * KB, 32 * KB, 64 * KB, 100003, 256 * KB]
_LARGE = [1000003, MB, 4 * MB, 16 * MB, 64 * MB]
_FEW = [8, 1000, 16 * KB, 64 * KB, MB, 16 * MB]
_PATTERNS = ["pingpong", "stream", "twoway"]
_TOUCHED = [f"{pattern}-touched" for pattern in _PATTERNS]
_MPI_PATTERNS = ["strided", "unexpected", "allreduce", "alltoall"]
_MPI_ROWS = [
    *_rows(_PATTERNS, _SMALL + _MEDIUM + _LARGE),
    *_rows(_TOUCHED, _FEW),
    *_rows(_MPI_PATTERNS[:1], [KB, 64 * KB, MB]),
    *_rows(_MPI_PATTERNS[1:], [8, KB, 64 * KB, MB]),
]

_UCX_1_22 = {"LD_LIBRARY_PATH": str(CONDA / "ucx-1.22/lib")}
_BTL_SM = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm"}


def runs(contender: Contender, row: Row) -> bool:
    return (
        row.size in contender.sizes
        and contender.only in (None, row.pattern)
        and (contender.channel == "mpi" or row.pattern not in _MPI_PATTERNS)
    )


def _limits(pattern: str | None = None) -> list[Contender]:
    return [
        Contender(f"bare {stores}", Role.LIMIT, "bare", stores, pattern=pattern)
        for stores in ("cached", "streaming")
    ]


def _mpi(name: str, role: Role, stack: Stack, env: Mapping[str, str]) -> Contender:
    return Contender(name, role, "mpi", stack=stack, env=env)


def _xns_mpi(stack: Stack) -> Contender:
    return Contender("xns", Role.SUBJECT, "mpi", stack=stack, xns=True, isolated=True)


def _older(stack: Stack) -> Group:
    return Group(
        stack.name,
        f"{stack.title} on the distribution's UCX",
        _MPI_ROWS,
        [_xns_mpi(stack), _mpi("host", Role.PEER, stack, STOCK_UCX)],
    )


def _ucx(channel: str, variant: str, role: Role, name: str = "") -> Contender:
    xns = role is Role.SUBJECT or variant.startswith("xns")
    name = name or ("xns" if xns else "host")
    return Contender(name, role, channel, variant, None, xns, xns, _UCX_1_22)


def _ucp(variant: str, title: str, rows: Sequence[Row]) -> Group:
    pair = [_ucx("ucp", variant, role) for role in (Role.SUBJECT, Role.PEER)]
    return Group(f"ucp-{variant}", f"UCP 1.22: {title}", rows, pair)


_ONE_WAY = _rows(_PATTERNS[:2], _FEW[:-1])
_ONE_SIDED = ["ucp_put_lat", "ucp_put_bw", "ucp_get", "ucp_fadd", "ucp_cswap"]

GROUPS = [
    Group(
        "ompi5",
        "Open MPI 5 on UCX 1.22",
        _MPI_ROWS,
        [
            _xns_mpi(OMPI5),
            _mpi("pml ucx", Role.PEER, OMPI5, STOCK_UCX),
            _mpi("btl sm", Role.PEER, OMPI5, _BTL_SM),
            _mpi("ucx, no CMA", Role.OTHER, OMPI5, STOCK_UCX | {"UCX_TLS": "^cma"}),
            _mpi("sm, no CMA", Role.OTHER, OMPI5, _BTL_SM | {"OMPI_MCA_smsc": "^cma"}),
            Contender("xns, host", Role.OTHER, "mpi", stack=OMPI5, xns=True),
            Contender(
                "stock, isolated",
                Role.OTHER,
                "mpi",
                stack=OMPI5,
                isolated=True,
                env=STOCK_UCX | {"OMPI_MCA_btl": "self"},
                sizes=range(MB + 1),
            ),
            *_limits(),
            Contender(
                "bare trade",
                Role.LIMIT,
                "bare",
                pattern="trade",
                only="twoway",
                sizes=range(10 * KB, 64 * MB + 1),
            ),
        ],
    ),
    _older(OMPI4),
    _older(MPICH),
    _ucp("tag", "tag matching", _ONE_WAY),
    _ucp("am", "active messages", _ONE_WAY),
    _ucp("stream", "streams", _ONE_WAY),
    _ucp("sleep", "sleeping waits", _rows(_PATTERNS[:1], _FEW[:-1])),
    _ucp(
        "rma",
        "one-sided operations on allocated memory",
        _rows(_ONE_SIDED, [8]) + _rows(_ONE_SIDED[1:3], [4 * KB, MB]),
    ),
    Group(
        "ucp-mapped",
        "UCP 1.22: messages between mapped buffers, against stock on malloc's",
        _rows(_PATTERNS[:2], [64 * KB, MB, 4 * MB]),
        [
            _ucx("ucp", "mapped", Role.SUBJECT),
            _ucx("ucp", "tag", Role.PEER),
            *_limits("halves"),
        ],
    ),
    Group(
        "uct",
        "UCT 1.22: short active messages",
        _rows(_PATTERNS[:2], [8, 64]),
        [
            _ucx("uct", "xns", Role.SUBJECT),
            _ucx("uct", "posix", Role.PEER),
            _ucx("uct", "xns+idle", Role.OTHER, "xns, 254 idle peers"),
            *_limits(),
        ],
    ),
]
