/* SPDX-License-Identifier: BSD-3-Clause */

/* A directory that is emptied, removed or filled while a job runs. */

#include "common/test.h"

#include <sys/stat.h>

class MidJob : public Pair {
protected:
    MidJob() : Pair({{"UCX_XNS_METHODS", "mapped,pipeline"}})
    {
    }

    static void wipe()
    {
        for (const std::string &path : files_in()) {
            MUST_SYS(unlink(path.c_str()));
        }
    }

    void expect_working()
    {
        for (Region::Kind kind : {Region::HEAP, Region::ALLOCATED}) {
            Region region(*receiver, 2 * MB, kind);

            EXPECT_OK(Remote(ep, region.key()).round_trip(region.size, kind));
        }

        while (stream.sent < 1000) {
            stream.send(stream.sent);
        }
        drain();

        ASSERT_OK(receiver->arm());
        stream.send();
        EXPECT_TRUE(receiver->is_woken());
        EXPECT_OK(uct_ep_check(ep, 0, nullptr));
        drain();
        EXPECT_TRUE(sender.failures.empty());
    }
};

TEST_F(MidJob, WipedDirectoryStopsNoConnection)
{
    wipe();
    expect_working();
}

TEST_F(MidJob, WipedPeerIsStillReachedInItsOwnNamespaces)
{
    wipe();
    Node late;

    Stream{late.connect(receiver->address), 1}.send();
    Stream{receiver->connect(late.address)}.send();
    progress_until([&] { return receiver->received + late.received == 2; });
}

/* Neither side may say yes, whichever of them has lost its files. */
TEST_F(MidJob, WipedPeerInOtherNamespacesIsRefusedWithTheCause)
{
    in_two_children(ISOLATED, [](int rank, Channel &other) {
        std::optional<Node> node;

        if (rank == 0) {
            node.emplace();
            wipe();
        }
        other.barrier();
        if (rank == 1) {
            node.emplace();
        }

        EXPECT_FALSE(node->reaches(other.exchange(node->address)));
        EXPECT_EQ(rank == 0, count_of(take_complaints(), "RemoveIPC=no"));
        other.barrier();
    });
}

TEST_F(MidJob, AllocationsAfterAWipeAreMappedAndSoAreOlderOnes)
{
    Region older(*receiver, 1 * MB, Region::ALLOCATED);
    const Key key = older.key();

    wipe();
    EXPECT_OK(Remote(ep, key).round_trip(older.size, 1));

    Region newer(*receiver, 8 * MB, Region::ALLOCATED);
    EXPECT_NE(nullptr, Remote(ep, newer.key()).pointer());
    EXPECT_NE(nullptr, Remote(ep, key).pointer());
}

TEST_F(MidJob, ProgressPutsTheSocketBack)
{
    Region region(*receiver, 1 * MB, Region::ALLOCATED);
    const Key key = region.key();

    wipe();
    chores_until([&] { return Remote(ep, key).pointer() != nullptr; });
}

class RemovedDirectory : public ::Test {
protected:
    static constexpr const char *PATH = "/dev/shm/job";

    RemovedDirectory()
    {
        MUST_SYS(mkdir(PATH, 0700));
    }

    static void remove_all()
    {
        for (const std::string &path : files_in(PATH)) {
            MUST_SYS(unlink(path.c_str()));
        }
        MUST_SYS(rmdir(PATH));
    }
};

TEST_F(RemovedDirectory, IsCreatedAgain)
{
    {
        const Env settings = {{"UCX_XNS_DIR", PATH}};
        Node early(settings);
        Region region(early, 1 * MB, Region::ALLOCATED);
        const Key key = region.key();

        remove_all();
        Node late(settings);
        uct_ep_h ep = late.connect(early.address);

        chores_until([&] { return Remote(ep, key).pointer() != nullptr; });
        Stream{early.connect(late.address)}.send();
        progress_until([&] { return late.received == 1; });
    }
    MUST_SYS(rmdir(PATH));
}

TEST_F(RemovedDirectory, ThatAnotherUserHasReplacedIsNotUsed)
{
    SKIP_UNLESS_ROOT();
    for (mode_t mode : {0777, 01777}) {
        in_child([mode] {
            const Env settings = {{"UCX_XNS_DIR", PATH}};
            Node early(settings);

            remove_all();
            MUST_SYS(mkdir(PATH, 0));
            MUST_SYS(chmod(PATH, mode));
            MUST_SYS(chown(PATH, 1001, 1001));
            EXPECT_FALSE(Node(settings).can_send());
            EXPECT_CONTAINS(take_complaints(), "was emptied");
        });
        MUST_SYS(chmod(PATH, 0700));
        MUST_SYS(chown(PATH, 0, 0));
    }
    MUST_SYS(rmdir(PATH));
}

TEST_F(RemovedDirectory, ThatIsMountedNamesTheCauseAndTheCure)
{
    Process container(ISOLATED, [](Channel &parent) {
        bind_mount(PATH, SHM);
        parent.barrier();
        parent.barrier();
        EXPECT_FALSE(Node().can_send());
        EXPECT_CONTAINS(take_complaints(), "'/dev/shm' was emptied");
    });

    container.receive();
    remove_all();
    container.send();
    container.barrier();
    container.join();
}

/* The receiver has made no progress since the connect, as if it computed. */
TEST_F(MidJob, WipedDirectoryLeavesTheWayBack)
{
    /* Its owner's mapping, and the receiver's of its header, pool and link */
    receiver->paused = sender.paused = true;
    progress_until([&] {
        return count_mappings(file_of(sender.address).c_str()) == 4;
    });
    wipe();

    sender.paused = false;
    ASSERT_TRUE(receiver->reaches(sender.address));
    Stream{receiver->connect(sender.address)}.send(Stream::MAX_PAYLOAD);
    progress_until([&] { return sender.received == 1; });
}

TEST_F(MidJob, FullDirectoryStopsNoConnection)
{
    in_child([&] {
        Node late;

        remount_shm(shm_bytes());
        EXPECT_FALSE(late.reaches(receiver->address));
        EXPECT_CONTAINS(take_complaints(), "No space left");
    });

    remount_shm(shm_bytes());
    expect_working();
}
