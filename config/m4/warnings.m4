# SPDX-License-Identifier: BSD-3-Clause
# Unused parameters are the norm in tables of operations.
WARN_FLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wno-unused-parameter"
AC_ARG_ENABLE([werror],
              [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [WARN_FLAGS="$WARN_FLAGS -Werror"])
AC_SUBST([WARN_FLAGS])
