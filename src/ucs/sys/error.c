/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "compat.h"

#include "error.h"

#include <stdarg.h>
#include <stdio.h>

int xns_error_set(xns_error_t *error, int code, const char *format, ...)
{
    va_list args;

    if (error != NULL) {
        error->code = code;
        va_start(args, format);
        vsnprintf(error->text, sizeof(error->text), format, args);
        va_end(args);
    }

    return -code;
}
