# SPDX-License-Identifier: BSD-3-Clause
# The tests build these programs themselves, with each MPI's compiler wrapper.
EXTRA_DIST += \
	test/mpi/messages.c \
	test/mpi/node.py \
	test/mpi/pattern.h \
	test/mpi/programs.py \
	test/mpi/rma.c \
	test/mpi/shmem.c \
	test/mpi/test_jobs.py
