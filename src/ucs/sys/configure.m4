# SPDX-License-Identifier: BSD-3-Clause
AC_CONFIG_FILES([src/ucs/sys/xns.pc])

AC_ARG_ENABLE([assertions],
              [AS_HELP_STRING([--enable-assertions], [check internal invariants])])
AS_IF([test "x$enable_assertions" = xyes],
      [AC_DEFINE([XNS_ENABLE_ASSERT], [1], [Check internal invariants])])
