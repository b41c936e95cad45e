/* SPDX-License-Identifier: BSD-3-Clause */

/* An interface with all that it needs, driven through UCT's public calls. */

#ifndef TEST_NODE_H_
#define TEST_NODE_H_

#include "base.h"
#include "uct/sm/mm/wire/wire.h"

#include <map>

/** Plain bytes, so that it can be sent to another process. */
struct Address {
    uct_xns_device_addr_t device;
    uct_xns_iface_addr_t iface;
};

/** uct_iface_is_reachable_params_t, which starts like the params of
 * uct_ep_is_connected(). UCX installs neither. */
struct AddressParams {
    uint64_t field_mask;
    const void *device_addr;
    const void *iface_addr;
    char *info_string;
    size_t info_string_length;
};

class Node : public Progressed {
public:
    using Handler = std::function<void(const char *data, size_t length)>;

    struct Failure {
        uct_ep_h ep;
        ucs_status_t status;
    };

    explicit Node(const Env &settings = {}, uct_iface_params_t params = {},
                  bool enable_progress = true);
    ~Node() override;

    unsigned progress() override;

    uct_md_h md() const;
    uct_iface_h iface() const;

    /** False if it has stepped aside. */
    bool can_send() const;

    uct_ep_h connect(const Address &peer);
    void disconnect(uct_ep_h ep);

    bool reaches(const Address &peer) const;

    /** Why a peer cannot be reached. */
    std::string refusal(const Address &peer);

    void on_message(uint8_t id, Handler handler);

    /** Poll the interface's flush to the end. */
    void flush() const;

    ucs_status_t arm() const;

    /** Whether the event descriptor turns readable in time. */
    bool is_woken(int timeout_ms = 0) const;

    /** Sleep until there may be work. False if none has come in time. */
    bool sleep(int timeout_ms = 60000);

    uct_iface_attr_t attr;
    Address address = {};

    /** Messages of streams, all told and by sender. Each was checked. */
    uint64_t received = 0;
    std::map<uint16_t, uint32_t> received_from;

    std::vector<Failure> failures;
    std::function<void(uct_ep_h)> on_failure;
    ucs_status_t failure_answer = UCS_OK; /* What the error handler returns */

private:
    void receive(const char *data, size_t length);

    Owned<ucs_async_context_t> m_async{nullptr, ucs_async_context_destroy};
    Owned<uct_worker> m_worker{nullptr, uct_worker_destroy};
    Owned<uct_md> m_md{nullptr, uct_md_close};
    Owned<uct_iface> m_iface{nullptr, uct_iface_close};
    std::vector<uct_ep_h> m_eps;
    Handler m_handlers[UCT_AM_ID_MAX];
};

/** Numbered messages, which a Node checks for order and for every byte. */
struct Stream {
    static constexpr uint8_t AM_ID      = 0;
    static constexpr size_t MAX_PAYLOAD = UCT_XNS_MAX_AM - sizeof(uint64_t);

    ucs_status_t try_send(size_t payload = 8);
    void send(size_t payload = 8);

    /** Send until there is no room for a single byte. */
    void fill();

    uct_ep_h ep;
    uint16_t sender = 0;
    uint32_t sent   = 0;
};

struct Completion : uct_completion_t {
    explicit Completion(int operations = 1);
    Completion(const Completion &) = delete;

    /** See an operation through, given what posting it returned. */
    ucs_status_t wait(ucs_status_t posted = UCS_INPROGRESS);

    unsigned calls = 0;
    std::function<void()> then;
};

struct Pending : uct_pending_req_t {
    explicit Pending(std::function<ucs_status_t()> action = nullptr);

    std::function<ucs_status_t()> body;
};

/** A pack callback whose argument is a std::string. */
size_t pack_string(void *to, void *arg);

/** Flush to the end. */
ucs_status_t flush(uct_ep_h ep, unsigned flags = UCT_FLUSH_FLAG_LOCAL);

std::vector<uct_pending_req_t *> purge(uct_ep_h ep);

/** nullptr if the plugin is not loaded. */
uct_component_h xns_component();

#endif
