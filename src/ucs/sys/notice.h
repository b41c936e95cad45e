/* SPDX-License-Identifier: BSD-3-Clause */

/* That xns is left out is said once: for a job, or else for a process. */

#ifndef XNS_NOTICE_H_
#define XNS_NOTICE_H_

#include <stdbool.h>

/** Whether the caller is the one to say it. */
bool xns_notice_is_due(void);

/** Have @a speaks_for_job decide that too, once it is due for the process. */
void xns_notice_set_arbiter(bool (*speaks_for_job)(void));

#endif
