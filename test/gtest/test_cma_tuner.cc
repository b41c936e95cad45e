/* SPDX-License-Identifier: BSD-3-Clause */

/* The choice between cross-memory attach and the pipeline, on made-up times. */

extern "C" {
#include "uct/sm/cma/tuner.h"
}

#include <gtest/gtest.h>

class CmaTuner : public testing::Test {
protected:
    static constexpr size_t SMALL = 64 * 1024, LARGE = 1024 * 1024;

    /** Make transfers that take so long each way. Returns cma's share
     * of them. */
    double run(size_t length, uint64_t pipeline_ns, uint64_t cma_ns,
               unsigned count = 2000)
    {
        unsigned by_cma = 0;

        for (unsigned i = 0; i < count; ++i) {
            const bool cma = uct_cma_tuner_choose(&tuner, length);

            uct_cma_tuner_record(&tuner, length, cma, length,
                                 cma ? cma_ns : pipeline_ns);
            by_cma += cma;
        }

        return double(by_cma) / count;
    }

    uct_cma_tuner_t tuner = {};
};

TEST_F(CmaTuner, FollowsTheFasterWayAsThatChanges)
{
    for (int turn = 0; turn < 2; ++turn) {
        EXPECT_LT(run(LARGE, 40000, 85000), 0.1);
        EXPECT_GT(run(LARGE, 220000, 85000), 0.85);
    }
}

TEST_F(CmaTuner, NoticesThatTheLoserHasBecomeFaster)
{
    run(LARGE, 220000, 85000);
    run(LARGE, 40000, 85000, 100);
    EXPECT_LT(run(LARGE, 40000, 85000), 0.1);
}

TEST_F(CmaTuner, AllowsForTheOwnersNextWrite)
{
    EXPECT_LT(run(LARGE, 110000, 85000), 0.25);
}

TEST_F(CmaTuner, JudgesEachClassOfSizesApart)
{
    run(SMALL, 18000, 6000);
    run(LARGE, 40000, 85000);
    EXPECT_GT(run(SMALL, 18000, 6000, 20), 0.75);
    EXPECT_LT(run(LARGE, 40000, 85000, 20), 0.25);
}
