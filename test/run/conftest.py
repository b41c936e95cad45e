# SPDX-License-Identifier: BSD-3-Clause
import cluster
import pytest


@pytest.fixture
def user_node():
    with cluster.UserNode() as node:
        node.make_image()
        yield node
