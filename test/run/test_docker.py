# SPDX-License-Identifier: BSD-3-Clause
"""What Docker's own client makes of our command line. No container runs."""

import http.server
import json
import os
import shutil
import socketserver
import threading

import paths
import pytest
from node import Node

pytestmark = [
    pytest.mark.extra,
    pytest.mark.skipif(not shutil.which("docker"), reason="needs Docker's client"),
]


class Engine(http.server.BaseHTTPRequestHandler):
    """Keeps the request to create a container, and turns it down."""

    def do_HEAD(self):
        self.send_response_only(200)
        self.send_header("Api-Version", "1.44")
        self.end_headers()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.created = json.loads(body)
        self.send_response_only(500)
        self.end_headers()


def test_the_request_to_the_engine(tmp_path_factory):
    socket = tmp_path_factory.mktemp("docker") / "socket"
    docker = [shutil.which("docker"), f"--host=unix://{socket}", "run"]
    with socketserver.UnixStreamServer(str(socket), Engine) as server, Node() as node:
        threading.Thread(target=server.serve_forever).start()
        try:
            node.run(
                [paths.XNS, "run", *docker, "-e", "A=b", "image", "app", "$a, 'b'"],
                {"PMIX_RANK": "3", "PMIX_SERVER_TMPDIR": "/tmp/job", "SECRET": "1"},
                status=125,
            )
        finally:
            server.shutdown()

    config, host = server.created, server.created["HostConfig"]
    env = dict(entry.split("=", 1) for entry in config["Env"])
    job_dir = env["UCX_XNS_DIR"]
    assert env.keys() == {
        *("A", "PMIX_RANK", "PMIX_SERVER_TMPDIR", "UCX_NET_DEVICES"),
        *("UCX_XNS_DIR", "XNS_RUN_SOCKET"),
    }
    assert (config["Image"], config["Cmd"]) == ("image", ["app", "$a, 'b'"])
    assert config["User"] == f"{os.geteuid()}:{os.getegid()}"
    assert set(host["Binds"]) == {
        f"{job_dir}/shm:/dev/shm",
        f"{job_dir}:{job_dir}",
        "/tmp/job:/tmp/job",
        f"{paths.PLUGIN}:{job_dir}/{paths.PLUGIN.name}:ro",
        f"{paths.PREFIX}/libexec/ucx-xns/xns-init:/sbin/docker-init:ro",
    }
    assert host["Init"] and host["AutoRemove"] and host["NetworkMode"] == "host"
    assert not any(host[key] for key in ("Privileged", "CapAdd", "PidMode", "IpcMode"))
