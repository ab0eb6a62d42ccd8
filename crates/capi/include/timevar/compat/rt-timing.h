/* CACAO's rt-timing interface, on many threads, over your own table of slots.
 *
 * The table is "rt-timing.def" on the include path, unless RT_TIMING_DEF names another. It lists
 * the slots in report order. A line gives a slot, the slot that is its total or -1, and a label or
 * NULL to leave it out of the report. RT_TIMING_GROUP begins a block of the report.
 *
 *     RT_TIMING_GROUP("jit")
 *     RT_TIMING_SLOT(RT_TIMING_JIT_PARSE, RT_TIMING_JIT_TOTAL, "parse")
 *     RT_TIMING_SLOT(RT_TIMING_JIT_TOTAL, -1, "total compile time")
 *
 * It needs POSIX's clock_gettime, so strict C also needs _POSIX_C_SOURCE. */
#ifndef TIMEVAR_COMPAT_RT_TIMING_H
#define TIMEVAR_COMPAT_RT_TIMING_H

#ifndef ENABLE_RT_TIMING

#define RT_TIMING_GET_TIME(ts)
#define RT_TIMING_TIME_DIFF(a, b, index)

#else

#include "../timevar.h"

#include <pthread.h>
#include <time.h>

#ifndef RT_TIMING_DEF
#define RT_TIMING_DEF "rt-timing.def"
#endif

enum {
#define RT_TIMING_GROUP(name)
#define RT_TIMING_SLOT(id, total, label) id,
#include RT_TIMING_DEF
#undef RT_TIMING_GROUP
#undef RT_TIMING_SLOT
    RT_TIMING_N
};

#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak)) pthread_once_t rt_timing_once = PTHREAD_ONCE_INIT;
__attribute__((weak)) tv_phase rt_timing_phases[RT_TIMING_N] = {0};
#ifdef __cplusplus
}
#endif

static inline void rt_timing_declare(void) {
    tv_line lines[RT_TIMING_N];
    const char *group = NULL;
#define RT_TIMING_GROUP(name) group = name;
#define RT_TIMING_SLOT(id, total, label) { tv_line line = {label, group, NULL, total}; lines[id] = line; }
#include RT_TIMING_DEF
#undef RT_TIMING_SLOT
    tv_init();
    tv_declare(lines, RT_TIMING_N, rt_timing_phases);
    /* A slot that is left out of the report is still in the profile, under its identifier. */
#define RT_TIMING_SLOT(id, total, label) if (!lines[id].name) rt_timing_phases[id] = tv_phase_in_group(lines[id].group, #id);
#include RT_TIMING_DEF
#undef RT_TIMING_GROUP
#undef RT_TIMING_SLOT
}

/* The calling thread's CPU time, or 0 if the clock is refused. */
static inline void rt_timing_gettime(struct timespec *ts) {
    if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, ts) != 0) ts->tv_sec = ts->tv_nsec = 0;
}

static inline int64_t rt_timing_diff_nsec(const struct timespec *a, const struct timespec *b) {
    return (int64_t)(b->tv_sec - a->tv_sec) * 1000000000 + (b->tv_nsec - a->tv_nsec);
}

static inline long rt_timing_diff_usec(const struct timespec *a, const struct timespec *b) {
    return (long)(rt_timing_diff_nsec(a, b) / 1000);
}

static inline void rt_timing_time_diff(const struct timespec *a, const struct timespec *b, int index) {
    int64_t ns = rt_timing_diff_nsec(a, b);
    pthread_once(&rt_timing_once, rt_timing_declare);
    tv_add_time(index >= 0 && index < RT_TIMING_N ? rt_timing_phases[index] : 0, ns, ns < 0 ? 0 : ns);
}

static inline void rt_timing_print_time_stats(FILE *file) {
    pthread_once(&rt_timing_once, rt_timing_declare);
    tv_print(NULL, "cacao", file);
}

#define RT_TIMING_GET_TIME(ts) rt_timing_gettime(&(ts));
#define RT_TIMING_TIME_DIFF(a, b, index) rt_timing_time_diff(&(a), &(b), (index));

#endif
#endif
