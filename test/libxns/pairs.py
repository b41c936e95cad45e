# SPDX-License-Identifier: BSD-3-Clause
"""Random pairs of processes: the verdicts of libxns against what the kernel does.

python3 -m libxns.pairs LIBRARY FIRST_SEED COUNT
"""

import collections
import contextlib
import itertools
import os
import random
import sys
import tempfile

from libxns import binding, processes

HOST_IDS = [0, processes.USER, processes.USER + 1, 65534]
DAC_OVERRIDE, DAC_READ_SEARCH, NET_RAW, IPC_OWNER, SYS_PTRACE = 1, 2, 13, 15, 19
CAPABILITIES = DAC_OVERRIDE, DAC_READ_SEARCH, NET_RAW, IPC_OWNER, SYS_PTRACE

# Who took the identity
VIEWS = "root", "user", "itself"


class Builder:
    """Each step returns a process with every capability, and the ids it can take."""

    def __init__(self, seed, directory):
        self.random = random.Random(seed)
        self.directory = directory

    def chance(self, probability):
        return self.random.random() < probability

    def pick_id(self, ids):
        """Favours the first, so that the two sides often agree."""
        return ids[0] if self.chance(0.7) else self.random.choice(ids)

    def enter_user_namespace(self, parent, ids, last):
        maker, owner = parent.fork(), self.pick_id(ids)
        maker.set_ids([owner] * 4, [owner] * 4)
        child = maker.unshare("user")
        outside = ids if self.chance(0.6) else ids[: self.random.randint(1, len(ids))]
        if last and len(ids) > 1 and self.chance(0.2):
            parent.map_ids(child, {0: next(i for i in ids if i != owner)})
            return child, []  # Its own ids have no mapping

        inside = self.random.sample([0, 0, 7, processes.USER, 65534], 5)
        inside = list(dict.fromkeys(inside))[: len(outside)]
        parent.map_ids(child, dict(zip(inside, outside, strict=True)))
        executes = 0 in inside and self.chance(0.15)
        first = 0 if executes else inside[0]
        child.set_ids([first] * 4, [first] * 4)
        if executes:
            child.execute()
        return child, inside

    def enter_other_namespaces(self, parent, probability):
        names = [name for name in processes.NAMESPACES if name != "user"]
        names = [name for name in names if self.chance(probability)]
        own_proc = "pid" in names and self.chance(0.8)
        child = parent.unshare(*set(names + ["mnt"] * own_proc))
        if own_proc:
            hidepid = self.random.choice([0, 0, 1, 2])
            child.mount("proc", "/proc", "proc", options=f"hidepid={hidepid}")
        if "mnt" in names and self.chance(0.3):
            child.mount("tmpfs", self.directory, "tmpfs")
        elif "mnt" in names and self.chance(0.2):
            child.make_read_only(self.directory)
        return child

    def descend(self, process, ids, probability, last):
        for step in range(2):
            process = self.enter_other_namespaces(process, probability)
            if self.chance(0.25):
                process, ids = self.enter_user_namespace(
                    process, ids, last and step == 1
                )
        return process.fork(), ids

    def pick_ids(self, ids):
        if self.chance(0.85):
            return [self.pick_id(ids)] * 4
        return [self.pick_id(ids) for _ in range(4)]

    def settle(self, process, ids):
        if ids:
            uids = self.pick_ids(ids)
            process.set_ids(uids, uids if self.chance(0.8) else self.pick_ids(ids))
        share = self.random.choice([0, 0, 0.5, 1])
        permitted = [1 << c for c in CAPABILITIES if self.chance(share)]
        effective = [bit for bit in permitted if self.chance(0.8)]
        process.set_capabilities(sum(permitted), sum(effective))
        process.set_dumpable(self.chance(0.8))
        if self.chance(0.5):
            process.allow_any_tracer()
        if self.chance(0.04):
            process.install_filter(processes.cma_filter())
        return process

    def pair(self, root):
        ids = self.random.sample(HOST_IDS, len(HOST_IDS))
        os.chown(self.directory, self.pick_id(ids), self.pick_id(ids))
        os.chmod(self.directory, self.random.choice([0o1777, 0o1777, 0o700, 0o755]))
        common = self.descend(root, ids, 0.15, last=False)
        return [self.settle(*self.descend(*common, 0.06, last=True)) for _ in "ab"]


def identities(process, user, directory):
    packed = {
        "root": binding.Identity.take(process.pid, directory).pack(),
        "user": user.identity(process.pid, directory),
        "itself": process.identity(0, directory),
    }
    return {view: binding.Identity.unpack(data) for view, data in packed.items()}


def check_pair(root, user, seed, counts):
    """Yields each wrong verdict."""
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm", prefix="test-xns-") as path,
        contextlib.ExitStack() as stack,
    ):
        directory = os.fsencode(path)
        pair = Builder(seed, path).pair(root.fork(stack))
        known = {process: identities(process, user, directory) for process in pair}
        for caller, target in itertools.permutations(pair):
            outcomes = caller.attempt(*target.offer(directory))
            for (mechanism, works), ours, theirs in itertools.product(
                zip(binding.MECHANISMS, outcomes, strict=True), VIEWS, VIEWS
            ):
                identity = known[caller][ours]
                answer, reason = identity.access(known[target][theirs], mechanism)
                counts[ours if ours == theirs else "mixed", mechanism, answer] += 1
                if answer == ("no" if works else "yes"):
                    yield f"seed {seed} {ours}/{theirs} {mechanism}: {answer}, {reason}"


def check(library, seeds):
    """Returns the wrong verdicts, and a count by view, mechanism and answer."""
    counts = collections.Counter()
    with processes.start(library) as root:
        user = root.fork().become(processes.USER)
        wrong = [w for seed in seeds for w in check_pair(root, user, seed, counts)]
    return wrong, counts


def summary(counts):
    return "\n".join(
        f"{view:7}{mechanism:8}"
        + "".join(f"{counts[view, mechanism, a]:6} {a}" for a in binding.ANSWERS[::-1])
        for view in (*VIEWS, "mixed")
        for mechanism in binding.MECHANISMS
    )


if __name__ == "__main__":
    first, count = map(int, sys.argv[2:])
    wrong, counts = check(sys.argv[1], range(first, first + count))
    print(summary(counts), *wrong, f"{len(wrong)} wrong", sep="\n")
    sys.exit(bool(wrong))
