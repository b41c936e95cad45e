/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Can this process reach another one's memory? It is valid C and C++.
 *
 *   cc reach.c $(pkg-config --cflags --libs xns) -o reach
 *   ./reach send | ./reach
 *   unshare --map-root-user --ipc ./reach send | ./reach
 */

#include <xns/xns.h>

#include <stdio.h>

static int fail(void)
{
    fprintf(stderr, "reach: %s\n", xns_last_error());
    return 1;
}

/* An MPI would put these bytes in its address exchange. */
static int send_identity(const xns_identity_t *self)
{
    char packed[XNS_PACKED_MAX];
    ssize_t length = xns_identity_pack(self, packed, sizeof(packed));

    if (length < 0) {
        return fail();
    }

    return fwrite(packed, length, 1, stdout) != 1;
}

static int judge_peer(const xns_identity_t *self)
{
    char packed[XNS_PACKED_MAX];
    size_t length = fread(packed, 1, sizeof(packed), stdin);
    xns_identity_t *peer;

    if (xns_identity_unpack(packed, length, &peer) < 0) {
        return fail();
    }

    for (int i = 0; i < XNS_MECHANISM_LAST; ++i) {
        const char *reason;
        xns_mechanism_t mechanism = (xns_mechanism_t)i;
        xns_answer_t answer       = xns_access(self, peer, mechanism, &reason);

        printf("%s: %s, %s\n", xns_mechanism_name(mechanism),
               xns_answer_name(answer), reason);
    }

    xns_identity_free(peer);
    return 0;
}

int main(int argc, char **argv)
{
    xns_identity_t *self;
    int status;

    if (xns_identity_take(0, NULL, &self) < 0) {
        return fail();
    }

    status = (argc > 1) ? send_identity(self) : judge_peer(self);
    xns_identity_free(self);
    return status;
}
