# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# Shared by the scripts beside it.

XNS_SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
: "${XNS_BUILD:=$XNS_SOURCE/build}"
: "${XNS_CONDA:=${XDG_CACHE_HOME:-$HOME/.cache}/ucx-xns/conda}"
XNS_PREFIX=$XNS_BUILD/prefix
export XNS_SOURCE XNS_BUILD XNS_CONDA XNS_PREFIX

die() {
    echo "$(basename "$0"): $*" >&2
    exit 1
}

# Prepare $XNS_BUILD to install into $XNS_PREFIX.
configure() {
    [[ -x $XNS_SOURCE/configure ]] || "$XNS_SOURCE/autogen.sh" 2>&1 | sed '/copying\|putting\|installing/d'
    mkdir -p "$XNS_BUILD"
    (cd "$XNS_BUILD" && "$XNS_SOURCE/configure" -q --prefix="$XNS_PREFIX" "$@")
}

# Arguments go to configure.
build_and_install() {
    configure "$@"
    make -s -C "$XNS_BUILD" -j"$(nproc)" install LIBTOOLFLAGS=--silent >/dev/null
}
