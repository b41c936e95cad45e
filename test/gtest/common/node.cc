/* SPDX-License-Identifier: BSD-3-Clause */

#include "node.h"

#include <algorithm>
#include <cstring>
#include <poll.h>

union StreamHeader {
    struct {
        uint32_t number;
        uint16_t sender;
        uint16_t payload;
    };
    uint64_t word;
};

static uct_component_h find_component()
{
    uct_component_h *components, found = nullptr;
    uct_component_attr_t attr = {};
    unsigned count;

    MUST(uct_query_components(&components, &count));
    for (unsigned i = 0; i < count; ++i) {
        attr.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME;
        MUST(uct_component_query(components[i], &attr));
        found = (strcmp(attr.name, "xns") == 0) ? components[i] : found;
    }

    uct_release_component_list(components);
    return found;
}

uct_component_h xns_component()
{
    static uct_component_h component = find_component();

    return component;
}

static uct_md_h open_md()
{
    uct_component_h component = xns_component();
    uct_md_config_t *config;
    uct_md_h md;

    if (component == nullptr) {
        throw std::runtime_error("the plugin is not loaded");
    }

    MUST(uct_md_config_read(component, nullptr, nullptr, &config));
    Owned<void> release(config, uct_config_release);
    MUST(uct_md_open(component, "xns", config, &md));
    return md;
}

static ucs_status_t on_error(void *arg, uct_ep_h ep, ucs_status_t status)
{
    Node *node = static_cast<Node *>(arg);

    node->failures.push_back({ep, status});
    if (node->on_failure) {
        node->on_failure(ep);
    }
    return node->failure_answer;
}

Node::Node(const Env &settings, uct_iface_params_t params, bool enable_progress)
{
    ScopedEnv env(settings);
    ucs_async_context_t *async;
    uct_iface_config_t *config;
    uct_worker_h worker;
    uct_iface_h opened;

    MUST(ucs_async_context_create(UCS_ASYNC_MODE_THREAD_MUTEX, &async));
    m_async.reset(async);
    MUST(uct_worker_create(async, UCS_THREAD_MODE_SINGLE, &worker));
    m_worker.reset(worker);
    m_md.reset(open_md());

    params.field_mask |= UCT_IFACE_PARAM_FIELD_OPEN_MODE |
                         UCT_IFACE_PARAM_FIELD_DEVICE |
                         UCT_IFACE_PARAM_FIELD_ERR_HANDLER |
                         UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG;
    params.open_mode            = UCT_IFACE_OPEN_MODE_DEVICE;
    params.mode.device.tl_name  = "xns";
    params.mode.device.dev_name = "memory";
    params.err_handler          = on_error;
    params.err_handler_arg      = this;
    MUST(uct_md_iface_config_read(md(), "xns", nullptr, nullptr, &config));
    Owned<void> release(config, uct_config_release);
    MUST(uct_iface_open(md(), worker, &params, config, &opened));
    m_iface.reset(opened);

    MUST(uct_iface_query(opened, &attr));
    MUST(uct_iface_get_device_address(opened,
                                      (uct_device_addr_t *)&address.device));
    MUST(uct_iface_get_address(opened, (uct_iface_addr_t *)&address.iface));
    if (can_send()) {
        on_message(Stream::AM_ID, [this](const char *data, size_t length) {
            receive(data, length);
        });
    }
    if (enable_progress) {
        uct_iface_progress_enable(opened,
                                  UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    }
}

Node::~Node()
{
    for (uct_ep_h ep : m_eps) {
        uct_ep_destroy(ep);
    }
}

/* uct_worker_progress() is inline, and in 1.16 the entries of the queue that it
 * runs lost their third word. The same change removed the function named here.
 */
unsigned Node::progress()
{
    static const size_t stride =
            ucx_function<void>("ucs_callbackq_remove_if") ? 3 : 2;
    unsigned events = 0;

    for (void **entry = reinterpret_cast<void **>(m_worker.get());
         entry[0] != nullptr; entry += stride) {
        events += reinterpret_cast<ucs_callback_t>(entry[0])(entry[1]);
    }
    return events;
}

uct_md_h Node::md() const
{
    return m_md.get();
}

uct_iface_h Node::iface() const
{
    return m_iface.get();
}

bool Node::can_send() const
{
    return attr.cap.flags & UCT_IFACE_FLAG_AM_BCOPY;
}

uct_ep_h Node::connect(const Address &peer)
{
    uct_ep_params_t params = {};
    uct_ep_h ep;

    params.field_mask = UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR |
                        UCT_EP_PARAM_FIELD_IFACE_ADDR;
    params.iface      = iface();
    params.dev_addr   = (const uct_device_addr_t *)&peer.device;
    params.iface_addr = (const uct_iface_addr_t *)&peer.iface;
    MUST(uct_ep_create(&params, &ep));
    m_eps.push_back(ep);
    return ep;
}

void Node::disconnect(uct_ep_h ep)
{
    m_eps.erase(std::find(m_eps.begin(), m_eps.end(), ep));
    uct_ep_destroy(ep);
}

bool Node::reaches(const Address &peer) const
{
    return uct_iface_is_reachable(iface(),
                                  (const uct_device_addr_t *)&peer.device,
                                  (const uct_iface_addr_t *)&peer.iface);
}

std::string Node::refusal(const Address &peer)
{
    static auto *const is_reachable =
            ucx_function<int(uct_iface_h, const AddressParams *)>(
                    "uct_iface_is_reachable_v2");
    char text[512]             = "";
    const AddressParams params = {UCS_MASK(4), &peer.device, &peer.iface, text,
                                  sizeof(text)};

    if (ucx_minor() >= 15) {
        return is_reachable(iface(), &params) ? "" : text;
    }

    /* Before UCX 1.15, only the log of a failed connect has the reason. */
    try {
        disconnect(connect(peer));
    } catch (const UcxError &) {
        return take_complaints();
    }
    return "";
}

static ucs_status_t on_am(void *arg, void *data, size_t length, unsigned flags)
{
    if (flags & UCT_CB_PARAM_FLAG_DESC) {
        complain("a handler was given a descriptor");
    }

    (*static_cast<Node::Handler *>(arg))(static_cast<char *>(data), length);
    return UCS_OK;
}

void Node::on_message(uint8_t id, Handler handler)
{
    m_handlers[id] = std::move(handler);
    MUST(uct_iface_set_am_handler(iface(), id, on_am, &m_handlers[id], 0));
}

void Node::receive(const char *data, size_t length)
{
    StreamHeader header = {};

    memcpy(&header, data, std::min(length, sizeof(header)));
    if ((length != sizeof(header) + header.payload) ||
        (memcmp(data + sizeof(header), pattern(header.word), header.payload) !=
         0)) {
        complain("a message is torn");
    } else if (header.number != received_from[header.sender]++) {
        complain("a message is lost, repeated or out of order");
    }

    ++received;
}

void Node::flush() const
{
    progress_until(
            [this] { return uct_iface_flush(iface(), 0, nullptr) == UCS_OK; });
}

ucs_status_t Node::arm() const
{
    return uct_iface_event_arm(iface(), UCT_EVENT_RECV | UCT_EVENT_SEND_COMP);
}

bool Node::is_woken(int timeout_ms) const
{
    pollfd event = {-1, POLLIN, 0};

    MUST(uct_iface_event_fd_get(iface(), &event.fd));
    return MUST_SYS(poll(&event, 1, timeout_ms)) > 0;
}

bool Node::sleep(int timeout_ms)
{
    ucs_status_t status = arm();

    if (status == UCS_ERR_BUSY) {
        return true;
    }

    MUST(status);
    return is_woken(timeout_ms);
}

ucs_status_t Stream::try_send(size_t payload)
{
    StreamHeader header = {{sent, sender, static_cast<uint16_t>(payload)}};
    ucs_status_t status = uct_ep_am_short(ep, AM_ID, header.word,
                                          pattern(header.word), payload);

    sent += status == UCS_OK;
    return status;
}

void Stream::send(size_t payload)
{
    MUST(retry([&] { return try_send(payload); }));
}

void Stream::fill()
{
    while (try_send(0) == UCS_OK) {
    }
}

Completion::Completion(int operations) : uct_completion_t()
{
    count = operations;
    func  = [](uct_completion_t *base) {
        auto *self = static_cast<Completion *>(base);

        ++self->calls;
        if (self->then) {
            self->then();
        }
    };
}

ucs_status_t Completion::wait(ucs_status_t posted)
{
    if (posted != UCS_INPROGRESS) {
        if ((calls != 0) || (count == 0)) {
            complain("an operation that was done at once used its completion");
        }
        return posted;
    }

    progress_until([this] { return calls > 0; });
    return status;
}

Pending::Pending(std::function<ucs_status_t()> action)
    : uct_pending_req_t(), body(std::move(action))
{
    func = [](uct_pending_req_t *base) {
        /* A copy, since the request may free itself */
        return std::function(static_cast<Pending *>(base)->body)();
    };
}

size_t pack_string(void *to, void *arg)
{
    return static_cast<std::string *>(arg)->copy(static_cast<char *>(to),
                                                 std::string::npos);
}

ucs_status_t flush(uct_ep_h ep, unsigned flags)
{
    Completion done;

    return done.wait(retry([&] { return uct_ep_flush(ep, flags, &done); }));
}

std::vector<uct_pending_req_t *> purge(uct_ep_h ep)
{
    std::vector<uct_pending_req_t *> purged;

    uct_ep_pending_purge(
            ep,
            [](uct_pending_req_t *request, void *arg) {
                static_cast<decltype(purged) *>(arg)->push_back(request);
            },
            &purged);
    return purged;
}
