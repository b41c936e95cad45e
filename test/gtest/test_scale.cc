/* SPDX-License-Identifier: BSD-3-Clause */

/* Many peers at once, and many in turn. */

#include "common/test.h"

#include <deque>
#include <linux/mempolicy.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

class Scale : public ::Test {
protected:
    /** Isolated processes each send to all, and put into all. */
    static void all_to_all(uint16_t count, unsigned messages, size_t put_size)
    {
        std::deque<Process> ranks;
        std::deque<Offer> offers;

        for (uint16_t rank = 0; rank < count; ++rank) {
            ranks.emplace_back(ISOLATED, [&](Channel &parent) {
                const rlimit limit = {1024, 1024};

                MUST_SYS(setrlimit(RLIMIT_NOFILE, &limit));
                Node node;
                Region region(node, (count * put_size) + 1);

                parent.send(Offer{node.address, region.key()});
                for (unsigned i = 0; i < count; ++i) {
                    const Offer offer = parent.receive<Offer>();
                    Stream stream     = {node.connect(offer.address), rank};

                    while (stream.sent < messages) {
                        stream.send(stream.sent % Stream::MAX_PAYLOAD);
                    }
                    MUST(Remote(stream.ep, offer.key)
                                 .put(pattern(0) + (rank * put_size), put_size,
                                      rank * put_size));
                }

                while (node.received < count * messages) {
                    ASSERT_TRUE(node.progress() || node.sleep());
                }
                parent.send();
                parent.receive();
                EXPECT_TRUE(region.holds(pattern(0), count * put_size));
            });
        }

        for (Process &rank : ranks) {
            offers.push_back(rank.receive<Offer>());
        }
        for (Process &rank : ranks) {
            for (const Offer &offer : offers) {
                rank.send(offer);
            }
        }
        for (Process &rank : ranks) {
            rank.receive();
        }

        printf("%u ranks take %zu KB each\n", count, shm_bytes() / count / KB);
        for (Process &rank : ranks) {
            rank.send();
        }
        for (Process &rank : ranks) {
            rank.join();
        }
    }

    /** Clients come and go, twice as many as there are links. */
    static void churn(Node &server, const std::function<void()> &serve)
    {
        Region region(server, 8);
        const Usage before = Usage::now();

        server.paused = true;
        for (uint16_t i = 0; i < 2 * UCT_XNS_MAX_LINKS; ++i) {
            Node client;
            uint64_t previous;

            ASSERT_TRUE(client.reaches(server.address)) << "client " << i;
            MUST(Remote(client.connect(server.address), region.key())
                         .fetch_add(&previous));
            serve();
        }

        EXPECT_LT(Usage::now().descriptors, before.descriptors + 20);
        EXPECT_LT(shm_bytes(), before.shm + (20 * UCT_XNS_SEGMENT_BASE_SIZE));
    }
};

TEST_F(Scale, ServerThatMakesNoProgressLetsGoOfDeadClients)
{
    Node server;
    const Usage before = Usage::now();

    server.paused = true;
    {
        const std::deque<Node> clients(8);

        for (const Node &client : clients) {
            ASSERT_TRUE(client.reaches(server.address));
            progress_until([&] {
                return count_mappings(file_of(client.address).c_str()) == 4;
            });
        }
    }

    progress_until([&] {
        return (shm_bytes() == before.shm) &&
               (Usage::now().descriptors == before.descriptors);
    });
}

TEST_F(Scale, FloodingSendersGetAFairShare)
{
    std::deque<Node> senders(63);
    std::deque<Stream> streams;
    Node receiver;

    for (Node &sender : senders) {
        streams.push_back({sender.connect(receiver.address),
                           static_cast<uint16_t>(streams.size())});
    }

    while (receiver.received < 63 * 2000) {
        for (Stream &stream : streams) {
            stream.fill();
        }
        receiver.progress();
    }

    for (const Stream &stream : streams) {
        EXPECT_NEAR(receiver.received / 63.0,
                    receiver.received_from[stream.sender], 200);
    }
}

TEST_F(Scale, SharedMemoryIsSmall)
{
    Node node;
    Region region(node, 2 * MB);
    std::deque<Node> peers;

    remount_shm(512 * MB); /* In a larger one, the pool grows with the L2. */
    ASSERT_TRUE(node.reaches(node.address));
    for (auto [count, limit] : {std::pair(1u, 2 * MB), {63u, 4 * MB}}) {
        struct stat st;

        while (peers.size() < count) {
            Node &peer =
                    peers.emplace_back(Env{{"UCX_XNS_METHODS", "pipeline"}});
            Stream stream = {peer.connect(node.address),
                             uint16_t(peers.size())};

            stream.fill();
            MUST(Remote(stream.ep, region.key()).round_trip(region.size, 0));
            Stream{node.connect(peer.address)}.fill();
        }

        MUST_SYS(stat(file_of(node.address).c_str(), &st));
        printf("%u peers: %zu KB\n", count, st.st_blocks * 512 / KB);
        EXPECT_LE(st.st_blocks * 512, limit);
    }
}

TEST_F(Scale, SixteenRanksIn64Megabytes)
{
    remount_shm(64 * MB);
    all_to_all(16, 500, 1 * MB);
}

TEST_F(Scale, AllToAllOf256Within1024Descriptors)
{
    all_to_all(256, 1, 0);
}

TEST_F(Scale, LinksLieOnTheReceiversNode)
{
    cpu_set_t allowed;

    /* To the first or the last CPU. Returns its node. */
    auto move_to = [&](bool last) {
        int cpu       = last ? (CPU_SETSIZE - 1) : 0;
        cpu_set_t one = {};
        unsigned node;

        while (!CPU_ISSET(cpu, &allowed)) {
            cpu += last ? -1 : 1;
        }
        CPU_SET(cpu, &one);
        MUST_SYS(sched_setaffinity(0, sizeof(one), &one));
        MUST_SYS(getcpu(nullptr, &node));
        return node;
    };

    MUST_SYS(sched_getaffinity(0, sizeof(allowed), &allowed));
    in_child([&] {
        const unsigned receiver_node = move_to(true);
        Node receiver;
        const unsigned sender_node = move_to(false);
        Node sender;

        Stream{sender.connect(receiver.address)}.fill();
        Segment segment(receiver.address);
        void *ring = segment.link_from(sender.address).ring;
        int policy, placed;

        MUST_SYS(syscall(SYS_get_mempolicy, &policy, 0, 0, ring, MPOL_F_ADDR));
        MUST_SYS(syscall(SYS_get_mempolicy, &placed, 0, 0, ring,
                         MPOL_F_ADDR | MPOL_F_NODE));
        printf("sender on node %u, receiver on node %u, ring on node %d\n",
               sender_node, receiver_node, placed);
        EXPECT_EQ(MPOL_PREFERRED, policy);
        EXPECT_EQ(receiver_node, placed);
    });
}

TEST_F(Scale, ServerThatSleepsOutlastsItsLinks)
{
    Node server;

    churn(server, [&] {
        while (server.sleep(0)) {
            server.progress();
        }
    });
}

TEST_F(Scale, ServerThatComputesOutlastsItsLinks)
{
    Node server;

    churn(server, [] {});
}
