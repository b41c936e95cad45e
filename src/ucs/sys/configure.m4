# SPDX-License-Identifier: BSD-3-Clause
AC_CONFIG_FILES([src/ucs/sys/xns.pc])
