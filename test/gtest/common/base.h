/* SPDX-License-Identifier: BSD-3-Clause */

/* What the whole harness builds on: failures, waiting and test data. */

#ifndef TEST_BASE_H_
#define TEST_BASE_H_

#include <uct/api/uct.h>

#include <dlfcn.h>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

constexpr size_t KB = 1024;
constexpr size_t MB = 1024 * KB;

template <typename T> using Owned = std::unique_ptr<T, void (*)(T *)>;

struct UcxError : std::runtime_error {
    UcxError(ucs_status_t error, const char *call);
    ucs_status_t status;
};

/** Throw if a call of UCX, or of the system, has failed. */
#define MUST(_call)     must(static_cast<ucs_status_t>(_call), #_call)
#define MUST_SYS(_call) must_sys(_call, #_call)

ucs_status_t must(ucs_status_t status, const char *call);
long must_sys(long result, const char *call);

/** The second number of the loaded UCX's version. */
unsigned ucx_minor();

/** A function that not every UCX release has, or nullptr. */
template <typename Function> Function *ucx_function(const char *name)
{
    return reinterpret_cast<Function *>(dlsym(RTLD_DEFAULT, name));
}

/** Turn UCX's warnings and errors into complaints. */
void capture_ucx_log();

/** A test fails if it ends with a complaint that it has not taken. */
void complain(const std::string &text);

/** The complaints so far, one a line. */
std::string take_complaints();

/** Something that progress() drives, in the thread that has made it. */
class Progressed {
public:
    Progressed();
    Progressed(const Progressed &) = delete;
    virtual ~Progressed();
    virtual unsigned progress() = 0;

    /** For a forked child. */
    static void forget_all();

    bool paused = false;
};

/** Progress all that is not paused, so many times. Returns the events. */
unsigned progress(unsigned rounds = 1);

/** Enough rounds for the transport to have looked at its chores. */
constexpr unsigned MANY_ROUNDS = 4096;

/** Progress, leaving the core to others when idle. Throws when out
 * of patience. */
void progress_until(const std::function<bool()> &condition);

/** The same, for a condition that only the transport's chores bring about. */
void chores_until(const std::function<bool()> &condition);

/** Call an operation until it finds resources. Returns its status. */
ucs_status_t retry(const std::function<ssize_t()> &operation);

double seconds_now();

/** The size of a run that the environment may stretch. */
unsigned long knob(const char *name, unsigned long by_default);

/** Random bytes, PATTERN_SIZE of them, that differ with the seed. */
constexpr size_t PATTERN_SIZE = 16 * MB;
const char *pattern(uint64_t seed);

using Env = std::vector<std::pair<const char *, std::string>>;

/** Sets variables that were unset, for as long as it lives. */
class ScopedEnv {
public:
    explicit ScopedEnv(Env env);
    ~ScopedEnv();

private:
    Env m_env;
};

#endif
