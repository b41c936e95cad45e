# SPDX-License-Identifier: BSD-3-Clause
# All of the plugin but its entry points, which tests link too.
noinst_LTLIBRARIES += libuct_xns_impl.la
libuct_xns_impl_la_SOURCES  =
libuct_xns_impl_la_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS)
libuct_xns_impl_la_LIBADD   = libxns_arch.la libxns_job.la libxns_core.la

include src/uct/host/Makefile.am
include src/uct/sm/cma/Makefile.am
include src/uct/sm/mm/Makefile.am
include src/uct/sm/guard/Makefile.am

# UCX keeps pointers into the plugin, so it is never unloaded.
plugindir              = $(libdir)/ucx
plugin_LTLIBRARIES     = libuct_xns.la
libuct_xns_la_SOURCES  = src/uct/plugin.c
libuct_xns_la_CPPFLAGS = $(libuct_xns_impl_la_CPPFLAGS)
libuct_xns_la_LIBADD   = libuct_xns_impl.la
libuct_xns_la_LDFLAGS  = -version-info 0:0:0 -Wl,-z,nodelete
