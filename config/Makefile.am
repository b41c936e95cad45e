# SPDX-License-Identifier: BSD-3-Clause
dist_man_MANS += docs/man/xns.1 docs/man/ucx-xns.7

completiondir        = $(datadir)/bash-completion/completions
dist_completion_DATA = config/completion/xns

EXTRA_DIST += \
	config/ucx-xns.spec \
	debian/changelog \
	debian/control \
	debian/copyright \
	debian/docs \
	debian/rules \
	debian/source/format

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
