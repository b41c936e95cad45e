# SPDX-License-Identifier: BSD-3-Clause
# The tests build these programs themselves, with each MPI's compiler wrapper.
EXTRA_DIST += \
	$(wildcard $(srcdir)/test/mpi/*.[ch]) \
	$(wildcard $(srcdir)/test/mpi/*.py)
