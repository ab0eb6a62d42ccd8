/* GCC's timevar interface, on many threads, over your own table of DEFTIMEVAR lines.
 *
 * The table is "timevar.def" on the include path, unless TIMEVAR_DEF names another. The globals
 * are weak, so no file has to define TIMEVAR_IMPLEMENTATION, though one may. */
#ifndef TIMEVAR_COMPAT_TIMEVAR_H
#define TIMEVAR_COMPAT_TIMEVAR_H

#include "../timevar.h"

#include <stdbool.h>
#include <string.h>
#include <time.h>

#ifndef TIMEVAR_DEF
#define TIMEVAR_DEF "timevar.def"
#endif

typedef enum {
    TV_NONE,
#define DEFTIMEVAR(id, name) id,
#include TIMEVAR_DEF
#undef DEFTIMEVAR
    TIMEVAR_LAST
} timevar_id_t;

/* Times are in seconds. */
struct timevar_time_def {
    double user;
    double sys;
    double wall;
    size_t ggc_mem;
};

#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak)) bool timevar_enable = false;
/* Add to it as you allocate. Each thread has its own, so its phases get its memory. */
__attribute__((weak)) __thread size_t timevar_ggc_mem_total = 0;
__attribute__((weak)) __thread size_t timevar_ggc_mem_charged = 0;
__attribute__((weak)) tv_phase timevar_phases[TIMEVAR_LAST] = {0};
#ifdef __cplusplus
}
#endif

static inline void timevar_init(void) {
    tv_line lines[TIMEVAR_LAST] = {
        {NULL, NULL, NULL, -1},
#define DEFTIMEVAR(id, name) {name, NULL, NULL, -1},
#include TIMEVAR_DEF
#undef DEFTIMEVAR
    };
    int id;
    /* The first entry is the total, which the "phase " timers are checked against. */
    for (id = 2; id < TIMEVAR_LAST; id++)
        if (strncmp(lines[id].name, "phase ", 6) == 0) lines[id].parent = 1;
    tv_init();
    tv_declare(lines, TIMEVAR_LAST, timevar_phases);
    timevar_enable = true;
}

/* Charges what was allocated since the last event, and gives the timer's phase. */
static inline tv_phase timevar_event(timevar_id_t id) {
    if (timevar_ggc_mem_total > timevar_ggc_mem_charged) tv_count_bytes(timevar_ggc_mem_total - timevar_ggc_mem_charged);
    timevar_ggc_mem_charged = timevar_ggc_mem_total;
    return (unsigned)id < TIMEVAR_LAST ? timevar_phases[id] : 0;
}

static inline void timevar_push_1(timevar_id_t id) { tv_push_phase(timevar_event(id)); }
static inline void timevar_pop_1(timevar_id_t id) { tv_pop_phase(timevar_event(id)); }

static inline void timevar_push(timevar_id_t id) {
    if (timevar_enable) timevar_push_1(id);
}

static inline void timevar_pop(timevar_id_t id) {
    if (timevar_enable) timevar_pop_1(id);
}

static inline void timevar_start(timevar_id_t id) {
    if (timevar_enable) tv_start(timevar_event(id));
}

static inline void timevar_stop(timevar_id_t id) {
    if (timevar_enable) tv_stop(timevar_event(id));
}

/* Says whether the timer was running already. */
static inline bool timevar_cond_start(timevar_id_t id) {
    return timevar_enable && tv_is_recording(timevar_event(id)) && !tv_start_if_idle(timevar_event(id));
}

static inline void timevar_cond_stop(timevar_id_t id, bool was_running) {
    if (!was_running) timevar_stop(id);
}

#define POP_TIMEVAR_AND_RETURN(id, value) \
    do {                                  \
        timevar_pop(id);                  \
        return (value);                   \
    } while (0)

/* Define TIMEVAR_DETAILS as an expression, such as your flag, for -ftime-report-details' rows. */
#ifndef TIMEVAR_DETAILS
#define TIMEVAR_DETAILS false
#endif

static inline void timevar_print(FILE *file) {
    if (!timevar_enable) return;
    timevar_event(TV_NONE);
    tv_print(NULL, (TIMEVAR_DETAILS) ? "gcc-details" : "gcc", file);
}

static inline void print_time(const char *label, long microseconds) {
    double run_time = (double)clock() * 1e6 / CLOCKS_PER_SEC;
    long percent = run_time > 0 ? (long)(100.0 * (double)microseconds / run_time + 0.5) : 0;
    fprintf(stderr, "time in %s: %ld.%06ld (%ld%%)\n", label, microseconds / 1000000, microseconds % 1000000, percent);
}

#ifdef __cplusplus
class auto_timevar {
public:
    explicit auto_timevar(timevar_id_t id) : id_(id), pushed_(timevar_enable) { timevar_push(id); }
    ~auto_timevar() {
        if (pushed_) timevar_pop_1(id_);
    }

private:
    auto_timevar(const auto_timevar &);
    auto_timevar &operator=(const auto_timevar &);
    timevar_id_t id_;
    bool pushed_;
};

class auto_cond_timevar {
public:
    explicit auto_cond_timevar(timevar_id_t id) : id_(id), was_running_(timevar_cond_start(id)) {}
    ~auto_cond_timevar() { timevar_cond_stop(id_, was_running_); }

private:
    auto_cond_timevar(const auto_cond_timevar &);
    auto_cond_timevar &operator=(const auto_cond_timevar &);
    timevar_id_t id_;
    bool was_running_;
};
#endif

#endif
