# SPDX-License-Identifier: BSD-3-Clause
EXTRA_DIST += \
	test/run/cluster.py \
	test/run/conftest.py \
	test/run/test_command.py \
	test/run/test_docker.py \
	test/run/test_nodes.py \
	test/run/test_runtimes.py \
	test/run/test_shipping.py \
	test/run/test_slurm.py
