/* SPDX-License-Identifier: BSD-3-Clause */

#include "worker.h"

#include <sstream>
#include <utility>

Worker::Worker(const Env &settings)
{
    const ScopedEnv devices(Env{{"UCX_NET_DEVICES", "lo"}}), env(settings);
    const ucp_worker_params_t worker_params = {};
    ucp_params_t params                     = {};
    ucp_context_h context;
    ucp_worker_h worker;

    params.field_mask = UCP_PARAM_FIELD_FEATURES;
    params.features   = UCP_FEATURE_TAG;
    /* An older UCX warns of the version that our headers state. */
    MUST(ucp_init_version(UCP_API_MAJOR, ucx_minor(), &params, nullptr,
                          &context));
    m_context.reset(context);
    MUST(ucp_worker_create(context, &worker_params, &worker));
    m_worker.reset(worker);
}

Worker::~Worker()
{
    if (m_ep != nullptr) {
        close_ep(UCP_EP_CLOSE_FLAG_FORCE);
    }
}

unsigned Worker::progress()
{
    return ucp_worker_progress(m_worker.get());
}

void Worker::connect(Channel &other, bool handle_errors)
{
    struct {
        char bytes[4096];
    } packed               = {};
    ucp_ep_params_t params = {};
    ucp_address_t *address;
    size_t length;

    MUST(ucp_worker_get_address(m_worker.get(), &address, &length));
    memcpy(packed.bytes, address, std::min(length, sizeof(packed)));
    ucp_worker_release_address(m_worker.get(), address);
    other.send(packed);
    packed = other.receive<decltype(packed)>();

    params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    params.address    = reinterpret_cast<ucp_address_t *>(packed.bytes);
    if (handle_errors) {
        params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                             UCP_EP_PARAM_FIELD_ERR_HANDLER;
        params.err_mode        = UCP_ERR_HANDLING_MODE_PEER;
        params.err_handler.arg = this;
        params.err_handler.cb  = [](void *arg, ucp_ep_h, ucs_status_t status) {
            static_cast<Worker *>(arg)->failures.push_back(status);
        };
    }

    MUST(ucp_ep_create(m_worker.get(), &params, &m_ep));
}

ucs_status_ptr_t Worker::post_send(size_t length)
{
    const ucp_request_param_t params = {};

    return ucp_tag_send_nbx(m_ep, pattern(length), length, length, &params);
}

void Worker::exchange()
{
    const ucp_request_param_t params = {};

    for (size_t length : {size_t(8), LARGE}) {
        std::string buffer(length, '\0');
        ucs_status_ptr_t sending = post_send(length);

        MUST(wait(ucp_tag_recv_nbx(m_worker.get(), buffer.data(), length,
                                   length, UINT64_MAX, &params)));
        MUST(wait(sending));
        EXPECT_EQ(0, memcmp(buffer.data(), pattern(length), length));
    }
}

ucs_status_t Worker::close_ep(unsigned flags)
{
    ucp_request_param_t params = {};

    params.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    params.flags        = flags;
    return wait(ucp_ep_close_nbx(std::exchange(m_ep, nullptr), &params));
}

void Worker::disconnect(Channel &other)
{
    other.barrier();
    MUST(close_ep(0));
    other.barrier();
}

ucs_status_t Worker::wait(ucs_status_ptr_t request)
{
    ucs_status_t status;

    if (!UCS_PTR_IS_PTR(request)) {
        return UCS_PTR_STATUS(request);
    }

    progress_until([&] {
        return (status = ucp_request_check_status(request)) != UCS_INPROGRESS;
    });
    ucp_request_free(request);
    return status;
}

std::string Worker::transports() const
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    std::string names;

    ucp_ep_print_info(m_ep, stream);
    fclose(stream);

    /* "#   lane[0]:  2:xns/memory.0 md[2] -> ..." */
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        char name[16];

        if (sscanf(line.c_str(), "# lane[%*d]: %*d:%15[^/]", name) == 1) {
            names += name + std::string(" ");
        }
    }

    free(text);
    return names;
}

std::string Worker::run_job(Channel &other)
{
    connect(other);
    exchange();
    std::string names = transports();
    disconnect(other);
    return names;
}
