/* timevar: user, system and wall time per phase, on many threads.
 *
 *     tv_init();
 *     tv_phase parse = tv_phase_new("parse");
 *     tv_token token = tv_push(parse);
 *     tv_pop(token);
 *     tv_print(NULL, "tree", stderr);
 *
 * Any thread may call any function. Any pointer may be null, text need not be UTF-8, and a stale
 * token is counted as misuse. Names are copied. Functions that can fail give 0 or -1.
 *
 * Define TIMEVAR_DISABLE to compile every call out, with its arguments unevaluated. Define
 * TIMEVAR_NO_INLINE to have tv_push and tv_pop always call the library, which makes less code. */
#ifndef TIMEVAR_TIMEVAR_H
#define TIMEVAR_TIMEVAR_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Calls go through the GOT, which spares each a jump. */
#if defined(__GNUC__) && !defined(__clang__)
#define TIMEVAR_API __attribute__((noplt, nothrow))
#else
#define TIMEVAR_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t tv_phase;
/* 0 if its push recorded nothing. Popping that does nothing. */
typedef uint64_t tv_token;
typedef struct tv_stamp { uint64_t opaque[8]; } tv_stamp;
typedef struct tv_parent { uint64_t opaque[8]; } tv_parent;
typedef struct tv_lock { const char *name; uint64_t opaque[15]; } tv_lock;
typedef struct tv_wait { uint64_t opaque[24]; } tv_wait;
typedef struct tv_fiber tv_fiber;
typedef struct tv_timer tv_timer;
typedef struct tv_profile tv_profile;

/* One line of a table of phases. */
typedef struct tv_line {
    const char *name;       /* A line with none declares nothing. */
    const char *group;      /* Null for "default". */
    const char *short_name; /* Null for none. */
    int parent;             /* The index of the line that this is a part of, or -1. */
} tv_line;

/* Starting and switching */

/* Starts recording, with the defaults and the TIMEVAR variables. It is harmless to repeat. */
TIMEVAR_API void tv_init(void);
/* The same, with a null-terminated list of settings such as "TIMEVAR_CPU=wall". Variables win. */
TIMEVAR_API void tv_init_with(const char *const *settings);
/* Prints the report and stores the profile now. For use before _exit, exec or abort. */
TIMEVAR_API void tv_flush(void);
/* While paused, no thread opens a phase. Open ones end as usual. */
TIMEVAR_API void tv_pause(void);
TIMEVAR_API void tv_resume(void);
/* Records only the groups in a list such as "jit,gc", "all" or "none". */
TIMEVAR_API void tv_select_groups(const char *list);
TIMEVAR_API void tv_enable_group(const char *group, int enabled);
/* Whether a push of the phase would be recorded now. */
TIMEVAR_API int tv_is_recording(tv_phase phase);
TIMEVAR_API void tv_name_thread(const char *name);
TIMEVAR_API void tv_ignore_thread(void);

/* Phases. The same name gives the same phase. */

TIMEVAR_API tv_phase tv_phase_new(const char *name);
TIMEVAR_API tv_phase tv_phase_in_group(const char *group, const char *name);
/* Has profiles show `phase` as a part of `parent`. */
TIMEVAR_API void tv_set_parent(tv_phase phase, tv_phase parent);
/* Says that a thread in `phase` is only waiting for something to do, which findings then pass over. */
TIMEVAR_API void tv_set_idle(tv_phase phase);
/* Declares a table, in report order, and writes its phases to `out`. A repeated name gets a
 * trailing space, to stay a phase of its own. */
TIMEVAR_API void tv_declare(const tv_line *lines, size_t count, tv_phase *out);

/* The calling thread's stack. tv_pop ends whatever gave a token. */

TIMEVAR_API tv_token tv_push(tv_phase phase);
/* Also closes whatever a longjmp left open above it. */
TIMEVAR_API void tv_pop(tv_token token);
/* After a longjmp: closes the phases inside the token's, as no misuse, and leaves that one open. */
TIMEVAR_API void tv_unwind(tv_token token);
/* A pop and a push at one instant. */
TIMEVAR_API tv_token tv_switch(tv_token token, tv_phase next);
/* A push whose time is taken out of the totals of the phases around it. */
TIMEVAR_API tv_token tv_interrupt(tv_phase phase);
/* For code that keeps no token. These two may allocate. */
TIMEVAR_API void tv_push_phase(tv_phase phase);
TIMEVAR_API void tv_pop_phase(tv_phase phase);
/* Sets a mark. Each tv_lap gives a phase the time since the mark, and moves it. */
TIMEVAR_API tv_token tv_begin_laps(void);
TIMEVAR_API void tv_lap(tv_token laps, tv_phase phase);
/* A push for one named piece of work, such as a method. */
TIMEVAR_API tv_token tv_begin_unit(tv_phase kind, const char *name);
TIMEVAR_API void tv_set_unit_size(tv_token unit, uint64_t size);
/* How long the unit waited before it began, and up to four labels, such as a JIT's tier. */
TIMEVAR_API void tv_set_unit_queued(tv_token unit, uint64_t ns);
TIMEVAR_API void tv_set_unit_label(tv_token unit, const char *key, const char *value);
/* Has the unit pass the filter, and so count in the second summary too. */
TIMEVAR_API void tv_select_unit(tv_token unit);
/* Takes the open call path, so that another thread's work can appear under it. */
TIMEVAR_API void tv_current_parent(tv_parent *out);
TIMEVAR_API tv_token tv_enter_parent(const tv_parent *parent);

/* Fibers and coroutines. Resume one just before it runs, on any thread, and suspend it just after it
 * yields. Its open phases go with it, and are not charged for the time in between. Suspending may
 * allocate. Phases in a fiber need tokens: tv_push_phase keeps one list for each thread. */

TIMEVAR_API tv_fiber *tv_fiber_new(void);
TIMEVAR_API void tv_fiber_free(tv_fiber *fiber);
TIMEVAR_API void tv_fiber_resume(tv_fiber *fiber);
TIMEVAR_API void tv_fiber_suspend(tv_fiber *fiber);

/* Beside the stack */

/* Standalone timers, one per phase and thread, which may overlap in any order. */
TIMEVAR_API void tv_start(tv_phase phase);
/* Gives 1 if it started the timer, which the caller must then stop. */
TIMEVAR_API int tv_start_if_idle(tv_phase phase);
TIMEVAR_API void tv_stop(tv_phase phase);
/* With `exact_cpu`, this reads the thread's CPU clock, which is a system call. */
TIMEVAR_API void tv_take_stamp(tv_stamp *out, int exact_cpu);
/* Stamps from two threads give wall time only. */
TIMEVAR_API void tv_add_span(tv_phase phase, const tv_stamp *from, const tv_stamp *to);
/* Nanoseconds, or -1 if they were not measured. */
TIMEVAR_API int64_t tv_wall_between(const tv_stamp *from, const tv_stamp *to);
TIMEVAR_API int64_t tv_cpu_between(const tv_stamp *from, const tv_stamp *to);
/* Adds a span that another clock measured. `cpu_ns` is -1 if it is unknown. */
TIMEVAR_API void tv_add_time(tv_phase phase, int64_t wall_ns, int64_t cpu_ns);
/* Adds to the phase's counter. An instant mark is an amount of 1. */
TIMEVAR_API void tv_count(tv_phase phase, int64_t amount);
TIMEVAR_API void tv_gauge(tv_phase phase, int64_t level);
/* Charges memory to the open phase. */
TIMEVAR_API void tv_count_bytes(size_t bytes);

/* Marked locks. Keep a tv_lock beside any lock, and the profile says who waited for it and who held it.
 * Its name is not copied, and has to outlive it.
 *
 *     static tv_lock mark = TIMEVAR_LOCK("cache");
 *     TIMEVAR_ACQUIRE(&mark, pthread_rwlock_wrlock(&cache));
 *     TIMEVAR_RELEASE(&mark, pthread_rwlock_unlock(&cache)); */

#define TIMEVAR_LOCK(name) {name, {0}}
#define TIMEVAR_ACQUIRE(mark, statement)        \
    do {                                        \
        tv_wait timevar_wait;                   \
        tv_begin_wait(mark, &timevar_wait);     \
        statement;                              \
        tv_end_wait(mark, &timevar_wait, 1);    \
    } while (0)
#define TIMEVAR_RELEASE(mark, statement) do { tv_release(mark); statement; } while (0)
/* The steps of those macros, for an attempt that can fail. */
TIMEVAR_API void tv_begin_wait(tv_lock *mark, tv_wait *out);
TIMEVAR_API void tv_end_wait(tv_lock *mark, const tv_wait *wait, int has_lock);
TIMEVAR_API void tv_release(tv_lock *mark);

/* Independent timers, such as one per JIT context. They need no tv_init. */

TIMEVAR_API tv_timer *tv_timer_new(void);
TIMEVAR_API void tv_timer_free(tv_timer *timer);
TIMEVAR_API tv_token tv_timer_push(tv_timer *timer, tv_phase phase);
TIMEVAR_API void tv_timer_pop(tv_timer *timer, tv_token token);
TIMEVAR_API tv_profile *tv_timer_snapshot(tv_timer *timer);

/* Results */

/* All that any thread recorded before this call. */
TIMEVAR_API tv_profile *tv_snapshot(void);
TIMEVAR_API void tv_profile_free(tv_profile *profile);
/* One figure of a phase, or -1 if there is none. The figures are "count", "bytes", "misuse",
 * "counter", "gauge", "min_ns", "max_ns", percentiles such as "p99_ns", and "self_" or "total_"
 * followed by "wall_ns", "user_ns", "sys_ns" or "cpu_ns". If "untimed_calls" is not 0, the times
 * rest on samples of a hot path. "estimated" is 1 if the self time does, "share_unknown" is 1 if that
 * may be out by 3% of all CPU time, and "too_short" is 1 if the calls are too short to time well. Why it
 * waited is in "self_blocked_ns", "self_preempted_ns" and "page_faults". */
TIMEVAR_API int64_t tv_profile_figure(const tv_profile *profile, const char *phase, const char *figure);
/* A null profile means a new snapshot, and a null file stderr. The layouts are "tree", "flat",
 * "threads", "units", "json", "gcc", "gcc-details", "coreclr" and "cacao". */
TIMEVAR_API int tv_print(const tv_profile *profile, const char *layout, FILE *file);
/* Writes a file, whole or not at all. */
TIMEVAR_API int tv_profile_save(const tv_profile *profile, const char *path);
/* Starts recording, and appends a CSV row per unit to a file, off the recording threads. Each of
 * `phases` gets a column, and those also in `gauges` a second. */
TIMEVAR_API int tv_log_units(const char *path, const tv_phase *phases, size_t count,
                             const tv_phase *gauges, size_t gauge_count);

#ifdef __cplusplus
}
#endif

#if defined(TIMEVAR_DISABLE)
#include "disabled.h"
/* Code for a shared library can find a thread-local only by a call, and so would gain nothing. */
#elif defined(__GCC_ASM_FLAG_OUTPUTS__) && defined(__linux__) && defined(__x86_64__) && defined(__LP64__) && \
    (!defined(__PIC__) || defined(__PIE__)) && !defined(TIMEVAR_NO_INLINE)
#include "inline.h"
#endif

#define TIMEVAR_JOIN_EXPANDED(a, b) a##b
#define TIMEVAR_JOIN(a, b) TIMEVAR_JOIN_EXPANDED(a, b)

/* TIMEVAR_SCOPE("name"); times the rest of a block, however the code leaves it, except by longjmp. The
 * name is looked up once. In C it needs GCC or clang. For C++ it is in timevar.hpp. */
#if !defined(__cplusplus) && !defined(TIMEVAR_SCOPE)
#if defined(TIMEVAR_DISABLE)
#define TIMEVAR_SCOPE(name) ((void)sizeof(name))
#elif defined(__GNUC__)
static __inline__ tv_token timevar_begin_scope(tv_phase *known, const char *name) {
    /* Acquire and release, so that a thread that sees the phase can read its name. No phase is 0. */
    tv_phase phase = __atomic_load_n(known, __ATOMIC_ACQUIRE);
    if (!phase) __atomic_store_n(known, phase = tv_phase_new(name), __ATOMIC_RELEASE);
    return tv_push(phase);
}
static __inline__ void timevar_end_scope(const tv_token *token) { tv_pop(*token); }
#define TIMEVAR_SCOPE(name)                                                                   \
    static tv_phase TIMEVAR_JOIN(timevar_phase_, __LINE__);                                   \
    __attribute__((cleanup(timevar_end_scope), unused)) const tv_token TIMEVAR_JOIN(          \
        timevar_scope_, __LINE__) = timevar_begin_scope(&TIMEVAR_JOIN(timevar_phase_, __LINE__), name)
#endif
#endif

#endif
