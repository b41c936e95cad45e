# SPDX-License-Identifier: BSD-3-Clause
"""Running xns doctor, and reading its report."""

import json
import shlex

import commands
import paths
from libxns import processes

AS_USER = [
    "setpriv",
    f"--reuid={processes.USER}",
    f"--regid={processes.USER}",
    "--clear-groups",
]


class Report:
    def __init__(self, result):
        assert result.returncode in (0, 1), result
        self.data = json.loads(result.stdout)
        self.findings = self.data["findings"]
        self.ids = {finding["id"] for finding in self.findings}
        self.faults = {f["id"] for f in self.findings if f["severity"] == "fault"}
        assert result.returncode == bool(self.faults) == (not self.data["healthy"])
        for mechanism in self.data["mechanisms"].values():
            for access in mechanism.values():
                assert access["reason"]

    def __getitem__(self, name):
        """The first finding of that name, which must be there."""
        assert name in self.ids, self.findings
        return next(finding for finding in self.findings if finding["id"] == name)

    def flags(self, name):
        words = [w for f in self.findings if f["id"] == name for w in f["flags"]]
        assert words, self[name]
        return words

    def answers(self, key="answer", direction="a_to_b"):
        return {m: both[direction][key] for m, both in self.data["mechanisms"].items()}


class Doctor:
    """`runner` takes a command line and variables, like commands.run()."""

    def __init__(self, runner=commands.run, xns=paths.XNS):
        self._runner = runner
        self._command = [xns, "doctor", "--json"]

    def __call__(self, *arguments, env=None, before=()):
        command = [*before, *self._command, *arguments]
        print(shlex.join(map(str, command)))
        return Report(self._runner([str(word) for word in command], env))

    def cures(self, name, command, planted=(), **options):
        """See a fault named, then gone with the flags proposed. Returns the finding.

        `command` makes the runtime's command line from options.
        """
        faulty = self("--", *command(*planted), **options)
        assert name in faulty.faults, faulty.findings
        cured = self("--", *command(*planted, *faulty.flags(name)), **options)
        assert name not in cured.ids, cured.findings
        return faulty[name]


def bwrap(*options):
    """A container that is healthy, until the options spoil it."""
    return ["bwrap", "--dev-bind", "/", "/", *options]
