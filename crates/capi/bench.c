/* What a scope and a lap cost from C, against the floor. `crates/capi/bench` runs it. */
#include <stdlib.h>
#include <time.h>
#include <timevar/timevar.h>

#if defined(__x86_64__)
#define COUNTER() __builtin_ia32_rdtsc()
#else
#define COUNTER() ({ uint64_t ticks; __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks)); ticks; })
#endif

enum { SAMPLES = 101, ROUNDS = 200000 };

static volatile uint64_t stamps[2];

#define TICKS(work) ({ uint64_t start = COUNTER(); for (int round = 0; round < ROUNDS; round++) { work; } (double)(COUNTER() - start); })

static int by_size(const void *a, const void *b) { return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b); }

#define RATIO(work) ({                                                              \
    double ratios[SAMPLES];                                                         \
    for (int sample = 0; sample < SAMPLES; sample++) {                              \
        double floor = TICKS(stamps[0] = COUNTER(); stamps[1] = COUNTER());         \
        ratios[sample] = TICKS(work) / floor;                                       \
    }                                                                               \
    qsort(ratios, SAMPLES, sizeof *ratios, by_size);                                \
    ratios[SAMPLES / 2];                                                            \
})

int main(void) {
    tv_init();
    tv_phase phase = tv_phase_new("scope");
    double scope = RATIO(tv_pop(tv_push(phase)));
    tv_token laps = tv_begin_laps();
    printf("%.2f | %.2f |\n", scope, RATIO(tv_lap(laps, phase)));
    return 0;
}
