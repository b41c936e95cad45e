/* SPDX-License-Identifier: BSD-3-Clause */

/* Fork, changes of user, exit and threads. */

#include "common/test.h"

#include <csignal>
#include <fcntl.h>
#include <set>
#include <sys/syscall.h>

class Lifecycle : public Pair {
protected:
    Lifecycle() : Pair({{"UCX_XNS_METHODS", "mapped,pipeline"}})
    {
    }

    /** Messages, and a transfer large enough for the pool, get through. */
    static void expect_working(Stream &own, const Key &key)
    {
        own.send();
        EXPECT_OK(Remote(own.ep, key).round_trip(1 * MB, own.sent));
    }

    /** Run a peer of the receiver to its end. */
    void with_peer(const std::function<void(Node &, Stream &)> &body)
    {
        Process peer(SAME_NAMESPACES, [&](Channel &parent) {
            Node node(Env{{"UCX_XNS_METHODS", "mapped,pipeline"}});
            Stream own = {node.connect(receiver->address), 1};

            body(node, own);
            parent.send(own.sent);
        });
        const uint32_t sent = peer.await<uint32_t>();

        peer.join();
        progress_until([&] { return receiver->received == sent; });
    }

    Region region{*receiver, 1 * MB};
};

TEST_F(Lifecycle, ChildDoesNotKeepItsParentLookingAlive)
{
    Process parent(SAME_NAMESPACES, [&](Channel &test) {
        Node node;
        Region memory(node, 4 * KB, Region::ALLOCATED);

        node.connect(receiver->address);
        Process child(SAME_NAMESPACES, [&](Channel &) {
            test.send(node.address);
            test.receive();
        });
        Process::hang();
    });
    const size_t own_files = 4;
    uct_ep_h to_parent     = sender.connect(parent.receive<Address>());

    parent.kill();
    EXPECT_OK(uct_ep_check(to_parent, 0, nullptr));
    sender.progress();
    EXPECT_EQ(1, sender.failures.size());
    sweep();
    EXPECT_EQ(own_files, files_in().size());
    chores_until(
            [&] { return Segment(receiver->address).links_in_use() == 1; });
    parent.send();
}

TEST_F(Lifecycle, ChildThatClosesAndExitsTakesNothingFromItsParent)
{
    std::optional<Region> memory(std::in_place, *receiver, 1 * MB,
                                 Region::ALLOCATED);
    const std::vector<std::string> files = files_in();

    memcpy(memory->data, pattern(1), memory->size);
    stream.send();
    in_child([&] {
        EXPECT_EQ(0, receiver->progress());
        memory.reset();
        sender.disconnect(ep);
        receiver.reset();
        exit(HasFailure());
    });

    EXPECT_EQ(files, files_in());
    EXPECT_TRUE(memory->holds(pattern(1), memory->size));
    EXPECT_NE(nullptr, Remote(ep, memory->key()).pointer());
    expect_working(stream, region.key());
    drain();
}

/* Closing a UCP endpoint sends, and an exit handler may well do that. */
TEST_F(Lifecycle, ChildThatSendsCostsItsParentNoMessage)
{
    receiver->on_message(1, [](const char *, size_t) {});
    in_child([&] { uct_ep_am_short(ep, 1, 0, pattern(0), 0); });
    progress(MANY_ROUNDS);
    stream.send();
    progress(MANY_ROUNDS);
    EXPECT_EQ(1, receiver->received);
}

TEST_F(Lifecycle, ChildStartsAfresh)
{
    with_peer([&](Node &, Stream &own) { expect_working(own, region.key()); });
}

TEST_F(Lifecycle, ExitWithoutClosingLeavesNoFile)
{
    const std::vector<std::string> files = files_in();

    in_child([&] {
        Node node;
        Region memory(node, 1 * MB, Region::ALLOCATED);
        Stream own = {node.connect(receiver->address)};

        own.send();
        MUST(Remote(own.ep, region.key()).put(pattern(0), 1 * MB));
        exit(0);
    });

    EXPECT_EQ(files, files_in());
    progress_until([&] { return receiver->received == 1; });
}

/* The signal comes as the file is removed, with the list of files locked. */
TEST_F(Lifecycle, ExitFromASignalHandlerLeavesNoFile)
{
    const std::vector<std::string> files = files_in();

    in_child([] {
        const f_owner_ex thread = {F_OWNER_TID, gettid()};
        const int directory     = open(SHM, O_RDONLY | O_DIRECTORY);

        signal(SIGIO, [](int) { exit(0); });
        MUST_SYS(fcntl(directory, F_SETOWN_EX, &thread));
        MUST_SYS(fcntl(directory, F_NOTIFY, DN_DELETE));
        {
            const Node node;
        }
        FAIL() << "no signal came";
    });

    EXPECT_EQ(files, files_in());
}

TEST_F(Lifecycle, AfterSetuidConnectionsGoOnAndNewOnesAreRefused)
{
    SKIP_UNLESS_ROOT();
    with_peer([&](Node &node, Stream &own) {
        Region mapped(node, 1 * MB, Region::ALLOCATED);

        become_user(1001, 1001);
        expect_working(own, region.key());
        Stream another = {node.connect(receiver->address), 1, own.sent};
        expect_working(another, region.key());
        own.sent = another.sent;

        EXPECT_FALSE(node.reaches(sender.address));
        EXPECT_CONTAINS(take_complaints(), "another owner");

        /* What the new user starts is whole. */
        Node first, second;
        Region late(node, 1 * MB, Region::ALLOCATED);
        Region memory(second, 1 * MB, Region::ALLOCATED);
        Stream local = {first.connect(second.address)};
        expect_working(local, memory.key());
    });
    sweep();
}

TEST_F(Lifecycle, AfterSeteuidOldAndNewConnectionsWork)
{
    SKIP_UNLESS_ROOT();
    with_peer([&](Node &node, Stream &own) {
        MUST_SYS(setegid(1001));
        MUST_SYS(seteuid(1001));
        expect_working(own, region.key());
        EXPECT_TRUE(node.reaches(sender.address));

        Region memory(node, 1 * MB, Region::ALLOCATED);
        Stream local = {node.connect(node.address)};
        expect_working(local, memory.key());

        /* The program's own file access is still the borrowed user's. */
        EXPECT_THROW(Segment(receiver->address).header(), std::exception);
    });
}

using Threads = Lifecycle;

TEST_F(Threads, EachOpenWorkersAndShareADomain)
{
    const unsigned rounds = 20, messages = 100;

    in_threads(4, [&](unsigned index) {
        for (unsigned round = 0; round < rounds; ++round) {
            Node node;
            Region shared(*receiver, 64 * KB, Region::Kind(round % 2));
            Stream own = {node.connect(receiver->address),
                          uint16_t((index * rounds) + round)};

            while (own.sent < messages) {
                own.send(own.sent);
            }
            EXPECT_OK(Remote(own.ep, shared.key()).round_trip(64 * KB, round));
        }
    });

    progress_until([&] { return receiver->received == 4 * rounds * messages; });
}

/* As UCP does, from its asynchronous thread */
TEST_F(Threads, OneConnectsWhileAnotherProgresses)
{
    in_threads(1, [&](unsigned) {
        for (unsigned round = 0; round < 200; ++round) {
            EXPECT_TRUE(sender.reaches(Node().address));
        }
    });
}

TEST_F(Threads, DeregistrationWaitsForTheResponder)
{
    receiver->paused = true;
    for (unsigned round = 0; round < 50; ++round) {
        std::vector<char> memory(4 * MB);
        std::optional<Region> window(std::in_place, *receiver, memory.data(),
                                     memory.size());
        Remote remote(sender.connect(receiver->address), window->key());
        Completion put;

        MUST(remote.post_put(pattern(1), memory.size(), 0, &put));
        progress_until([&] {
            return memory[round * 64 * KB] == pattern(1)[round * 64 * KB];
        });
        window.reset();
        memset(memory.data(), 0, memory.size());
        put.wait();
        ASSERT_TRUE(Region(sender, memory.data(), memory.size())
                            .is_zero(0, memory.size()));
    }
}

TEST_F(Lifecycle, ForkWhileAThreadAllocates)
{
    Region lasting(*receiver, 4 * KB, Region::ALLOCATED);
    const Key key = lasting.key();

    in_threads(2, [&](unsigned index) {
        for (unsigned round = 0; round < ((index == 0) ? 1000 : 30); ++round) {
            /* Only the plugin's locks are taken: UCX's own are not safe. What a
             * child allocates in its parent's domain is private. */
            auto use = [&] {
                Region memory(*receiver, 4 * KB, Region::ALLOCATED);

                EXPECT_EQ(index == 0,
                          Remote(nullptr, memory.key()).pointer() != nullptr);
                EXPECT_NE(nullptr, Remote(nullptr, key).pointer());
            };

            (index == 0) ? use() : in_child(use);
        }
    });
}

class Ids : public ::Test {
protected:
    static void expect_distinct_without_getrandom()
    {
        std::set<uint64_t> ids;

        forbid_system_call(SYS_getrandom);
        for (unsigned i = 0; i < 8; ++i) {
            Node node;

            EXPECT_TRUE(node.can_send());
            ids.insert(node.address.iface.id);
        }
        EXPECT_EQ(8u, ids.size());
    }
};

TEST_F(Ids, DifferWithoutGetrandom)
{
    in_child(expect_distinct_without_getrandom);
}

TEST_F(Ids, DifferWithoutUrandomToo)
{
    in_child([] {
        enter_namespaces(CLONE_NEWNS);
        bind_mount("/dev/null", "/dev/urandom");
        expect_distinct_without_getrandom();
    });
}
