/* SPDX-License-Identifier: BSD-3-Clause */

/* A UCP worker with one peer: what an application sees. */

#ifndef TEST_WORKER_H_
#define TEST_WORKER_H_

#include "test.h"

#include <ucp/api/ucp.h>

class Worker : public Progressed {
public:
    static constexpr size_t LARGE = 4 * MB;

    explicit Worker(const Env &settings = {});
    ~Worker() override;

    unsigned progress() override;

    /** Swap addresses with another Worker, and connect to it. */
    void connect(Channel &other, bool handle_errors = false);

    ucs_status_ptr_t post_send(size_t length);

    /** Send and receive a small and a large message, and check them. */
    void exchange();

    /** Close in step with the other. */
    void disconnect(Channel &other);

    static ucs_status_t wait(ucs_status_ptr_t request);

    /** The transports of the endpoint's lanes, each with a space after it. */
    std::string transports() const;

    /** Connect, exchange and disconnect. Returns the transports. */
    std::string run_job(Channel &other);

    std::vector<ucs_status_t> failures;

private:
    ucs_status_t close_ep(unsigned flags);

    Owned<ucp_context> m_context{nullptr, ucp_cleanup};
    Owned<ucp_worker> m_worker{nullptr, ucp_worker_destroy};
    ucp_ep_h m_ep = nullptr;
};

#endif
