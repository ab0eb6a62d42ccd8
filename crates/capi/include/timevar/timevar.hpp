// C++11 guards over timevar.h.
//
//     TIMEVAR_SCOPE("parse");
#ifndef TIMEVAR_TIMEVAR_HPP
#define TIMEVAR_TIMEVAR_HPP

#include "timevar.h"

namespace timevar {

// Pops a token when it is destroyed.
class guard {
public:
    explicit guard(tv_token token) noexcept : token_(token) {}
    guard(const guard &) = delete;
    guard &operator=(const guard &) = delete;
    ~guard() { tv_pop(token_); }

protected:
    tv_token token_;
};

struct scope : guard {
    explicit scope(tv_phase phase) noexcept : guard(tv_push(phase)) {}
    // Ends this phase and begins the next, with one read of the clock.
    void next(tv_phase phase) noexcept { token_ = tv_switch(token_, phase); }
};

struct laps : guard {
    laps() noexcept : guard(tv_begin_laps()) {}
    void end(tv_phase phase) noexcept { tv_lap(token_, phase); }
};

struct unit : guard {
    unit(tv_phase kind, const char *name) noexcept : guard(tv_begin_unit(kind, name)) {}
    void set_size(uint64_t size) noexcept { tv_set_unit_size(token_, size); }
    void set_queued(uint64_t ns) noexcept { tv_set_unit_queued(token_, ns); }
    void set_label(const char *key, const char *value) noexcept { tv_set_unit_label(token_, key, value); }
    void select() noexcept { tv_select_unit(token_); }
};

// A standalone timer. Within another of the same phase it does nothing, so recursion counts once.
class span {
public:
    explicit span(tv_phase phase) noexcept : phase_(phase), started_(tv_start_if_idle(phase) != 0) {}
    span(const span &) = delete;
    span &operator=(const span &) = delete;
    ~span() {
        if (started_) tv_stop(phase_);
    }

private:
    tv_phase phase_;
    bool started_;
};

// Any mutex, marked with a name that outlives it: timevar::marked<std::mutex> mutex{"cache"};
template <class Mutex>
class marked {
public:
    explicit marked(const char *name) : mutex_(), mark_() { mark_.name = name; }
    void lock() { attempt(mark_).of([this] { return mutex_.lock(), true; }); }
    bool try_lock() { return mutex_.try_lock() && attempt(mark_).of([] { return true; }); }
    void unlock() { TIMEVAR_RELEASE(&mark_, mutex_.unlock()); }
    void lock_shared() { attempt(mark_).of([this] { return mutex_.lock_shared(), true; }); }
    bool try_lock_shared() { return mutex_.try_lock_shared() && attempt(mark_).of([] { return true; }); }
    void unlock_shared() { TIMEVAR_RELEASE(&mark_, mutex_.unlock_shared()); }

private:
    // It ends the wait even if the mutex throws.
    struct attempt {
        explicit attempt(tv_lock &of_mutex) noexcept : mark(of_mutex), has_lock(false) { tv_begin_wait(&mark, &wait); }
        ~attempt() { tv_end_wait(&mark, &wait, has_lock); }
        template <class Take>
        bool of(Take take) { return has_lock = take(); }
        tv_lock &mark;
        tv_wait wait;
        bool has_lock;
    };
    Mutex mutex_;
    tv_lock mark_;
};

}  // namespace timevar

// Times the rest of the block. The name is looked up once.
#ifdef TIMEVAR_DISABLE
#define TIMEVAR_SCOPE(name) ((void)sizeof(name))
#else
#define TIMEVAR_SCOPE(name)                                                            \
    static const tv_phase TIMEVAR_JOIN(timevar_phase_, __LINE__) = tv_phase_new(name); \
    const ::timevar::scope TIMEVAR_JOIN(timevar_scope_, __LINE__)(TIMEVAR_JOIN(timevar_phase_, __LINE__))
#endif

#endif
