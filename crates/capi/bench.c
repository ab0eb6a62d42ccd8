/* Prints what a scope costs against the floor, or a task if ITT is defined. `crates/capi/bench` runs it. */
#include <stdlib.h>
#include <string.h>
#include <timevar/timevar.h>

#if defined(__x86_64__)
#define COUNTER() __builtin_ia32_rdtsc()
#else
#define COUNTER() ({ uint64_t ticks; __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks)); ticks; })
#endif

enum { PAIRS = 21, ROUNDS = 40000 };

static volatile uint64_t stamps[2];

#define TICKS(work) ({ uint64_t start = COUNTER(); for (int round = 0; round < ROUNDS; round++) { work; } (double)(COUNTER() - start); })

static int by_size(const void *a, const void *b) { return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b); }

#define RATIO(work) ({                                                              \
    double ratios[PAIRS];                                                           \
    for (int pair = 0; pair < PAIRS; pair++) {                                      \
        double floor = TICKS(stamps[0] = COUNTER(); stamps[1] = COUNTER());         \
        ratios[pair] = TICKS(work) / floor;                                         \
    }                                                                               \
    qsort(ratios, PAIRS, sizeof *ratios, by_size);                                  \
    ratios[PAIRS / 2];                                                              \
})

#ifdef ITT
#include <ittnotify.h>

static void bare_begin(const __itt_domain *domain, __itt_id id, __itt_id parent, __itt_string_handle *name) { stamps[0] = COUNTER(); }
static void bare_end(const __itt_domain *domain) { stamps[1] = COUNTER(); }

/* A "bare" task only reads the counter twice, which shows what ITT's own calls add to the floor. */
static double measure(const char *work) {
    __itt_domain *domain = __itt_domain_create("app");
    __itt_string_handle *name = __itt_string_handle_create("task");
    if (!domain || !domain->flags) abort();
    if (strcmp(work, "bare") == 0) __itt_task_begin_ptr = bare_begin, __itt_task_end_ptr = bare_end;
    return RATIO(__itt_task_begin(domain, __itt_null, __itt_null, name); __itt_task_end(domain));
}
#else
static double measure(const char *work) {
    tv_init();
    tv_phase phase = tv_phase_new("scope");
    if (strcmp(work, "lap") != 0) return RATIO(tv_pop(tv_push(phase)));
    tv_token laps = tv_begin_laps();
    return RATIO(tv_lap(laps, phase));
}
#endif

int main(int argc, char **argv) {
    printf("%.3f\n", measure(argv[argc - 1]));
    return 0;
}
