# SPDX-License-Identifier: BSD-3-Clause
PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.58])
