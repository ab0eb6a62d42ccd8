#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <timevar/timevar.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))

static inline int64_t figure(const char *phase, const char *name) {
    tv_profile *profile = tv_snapshot();
    int64_t value = tv_profile_figure(profile, phase, name);
    tv_profile_free(profile);
    return value;
}

static inline int64_t cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Uses at least this much CPU time. */
static inline void burn(int ms) {
    int64_t end = cpu_ms() + ms + 1;
    while (cpu_ms() < end) {}
}

static inline void nap(int ms) {
    struct timespec length = {0, ms * 1000000L};
    nanosleep(&length, NULL);
}
