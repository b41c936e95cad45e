/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef XNS_COMMANDS_H_
#define XNS_COMMANDS_H_

enum {
    XNS_EXIT_OK,
    XNS_EXIT_FAULT,
    XNS_EXIT_USAGE
};

#endif
