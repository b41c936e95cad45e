/* SPDX-License-Identifier: BSD-3-Clause */

/* One interface's pool, and the peers that take turns at it. */

#include "common/test.h"

#include <deque>
#include <sys/stat.h>

class Pool : public ::Test {
protected:
    static Env pipeline()
    {
        return {{"UCX_XNS_METHODS", "pipeline"}};
    }

    /** How much of the directory our segment has taken after a long transfer */
    size_t growth_in(size_t directory_size)
    {
        Node target(pipeline());
        Region theirs(target, 2 * UCT_XNS_POOL_SIZE);
        Remote remote(node.connect(target.address), theirs.key());
        struct stat before, after;

        remount_shm(directory_size);
        MUST(remote.round_trip(8, 1));
        MUST_SYS(stat(file_of(node.address).c_str(), &before));
        MUST(remote.round_trip(theirs.size, 2));
        MUST_SYS(stat(file_of(node.address).c_str(), &after));
        return (after.st_blocks - before.st_blocks) * 512;
    }

    Node node{pipeline()};
};

TEST_F(Pool, GrowsToTwiceTheSecondCache)
{
    const std::string l2 = "/sys/devices/system/cpu/cpu0/cache/index2/size";
    const size_t kb =
            (access(l2.c_str(), R_OK) == 0) ? std::stoul(read_file(l2)) : 512;
    const size_t megabytes = std::min<size_t>((kb + 511) / 512, 4);

    EXPECT_EQ((megabytes - 1) * MB, growth_in(2048 * MB));
}

TEST_F(Pool, LeavesASmallDirectoryItsRoom)
{
    EXPECT_EQ(0, growth_in(1024 * MB));
}

TEST_F(Pool, ThatStoppedPeersHoldDoesNotStopAnother)
{
    Region ours(node, 1 * MB);
    std::deque<Process> peers;
    std::deque<Remote> remotes;
    Completion gets[2];

    remount_shm(64 * MB);
    for (Completion &get : gets) {
        Process &peer     = peers.emplace_back(ISOLATED, [](Channel &parent) {
            Node own;
            Region region(own, 1 * MB);

            parent.send(Offer{own.address, region.key()});
            parent.barrier();
        });
        const Offer offer = peer.receive<Offer>();
        Remote &remote =
                remotes.emplace_back(node.connect(offer.address), offer.key);

        ASSERT_OK(remote.get(ours.data, 8 * KB));
        peer.stop();
        ASSERT_EQ(UCS_INPROGRESS,
                  remote.post_get(ours.data, ours.size, 0, &get));
    }

    Node target(pipeline());
    Region theirs(target, 1 * MB);
    EXPECT_OK(Remote(node.connect(target.address), theirs.key())
                      .round_trip(theirs.size, 1));
    EXPECT_EQ(0, gets[0].calls + gets[1].calls);

    for (int i = 0; i < 2; ++i) {
        peers[i].signal(SIGCONT);
        EXPECT_OK(gets[i].wait());
        peers[i].barrier();
        peers[i].join();
    }
}

TEST_F(Pool, GoesToAShortTransferBeforeLongOnesEnd)
{
    const size_t lengths[] = {PATTERN_SIZE, PATTERN_SIZE, 256 * KB};
    std::deque<Node> targets;
    std::deque<Region> sources, buffers;
    std::deque<Remote> remotes;
    Completion gets[3];

    remount_shm(64 * MB);
    for (size_t length : lengths) {
        Node &target = targets.emplace_back(pipeline());

        memcpy(sources.emplace_back(target, length).data, pattern(1), length);
        remotes.emplace_back(node.connect(target.address),
                             sources.back().key());
        ASSERT_OK(remotes.back().get(buffers.emplace_back(node, length).data,
                                     8 * KB));
    }

    for (int i = 0; i < 3; ++i) {
        ASSERT_EQ(UCS_INPROGRESS, remotes[i].post_get(buffers[i].data,
                                                      lengths[i], 0, &gets[i]));
    }

    EXPECT_OK(gets[2].wait());
    EXPECT_EQ(0, gets[0].calls + gets[1].calls);
    for (int i = 0; i < 3; ++i) {
        EXPECT_OK(gets[i].wait());
        EXPECT_TRUE(buffers[i].holds(pattern(1), lengths[i]));
    }
}
