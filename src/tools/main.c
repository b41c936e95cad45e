/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "commands.h"

#include <stdio.h>

int main(void)
{
    puts(PACKAGE_STRING);
    return XNS_EXIT_OK;
}
