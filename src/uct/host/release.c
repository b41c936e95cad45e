/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "release.h"

#define NO UCT_HOST_ABSENT

/* clang-format off */
const uct_host_release_t uct_host_releases[] = {
    {13, "uct_tl_register",
         48, 80, 64, { 4, NO, 0, NO, NO}, {2, 5, 11}},
    {14, "uct_md_query_v2",
         48, 80, 64, { 5, NO, 0, NO, NO}, {3, 7, 14}},
    {15, "uct_sm_rkey_ptr",
         56, 80, 64, { 6, NO, 0,  5, NO}, {3, 8, 15}},
    {16, "uct_ep_is_connected",
         56, 80, 72, { 7, NO, 0,  5,  6}, {3, 8, 15}},
    {17, "uct_md_base_md_query",
         56, 88, 72, { 7, NO, 0,  5,  6}, {3, 8, 15}},
    {18, "uct_iface_fill_info_str_buf",
         56, 88, 72, { 7, NO, 0,  5,  6}, {3, 9, 16}},
    {19, "uct_rkey_unpack_v2",
         56, 88, 72, { 7, NO, 0,  5,  6}, {3, 9, 16}},
    {20, "uct_iface_mem_element_pack",
         56, 88, 72, {10,  0, 1,  7,  8}, {3, 9, 16}},
    {21, "uct_md_mem_elem_pack",
         56, 88, 72, { 8, NO, 0,  5,  6}, {3, 9, 16}},
    {22, "uct_stub_iface_open",
         56, 88, 72, {10,  0, 1,  6,  7}, {3, 9, 16}},
    {0}
};
/* clang-format on */
