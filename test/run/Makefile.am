# SPDX-License-Identifier: BSD-3-Clause
EXTRA_DIST += $(wildcard $(srcdir)/test/run/*.py)
