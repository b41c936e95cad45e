# SPDX-License-Identifier: BSD-3-Clause
PKG_CHECK_MODULES([DOCTOR], [json-c >= 0.13 smartcols numa])

# Headers only: the probe loads the library that it finds in the container.
PKG_CHECK_MODULES([VERBS], [libibverbs])
