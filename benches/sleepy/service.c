/* A service whose workers mostly sleep. Each request is about 100 us of work in three phases.
 * Its arguments are the number of workers, their requests each, and the microseconds of each sleep.
 * It prints the CPU time of the whole process, in seconds. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <timevar/timevar.h>
#include <unistd.h>

static int requests, sleep_us, rounds_of_a_phase;
static volatile unsigned sink;

static double cpu_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* Each step needs the one before, so it takes the same time whatever else the core is doing. */
__attribute__((noinline)) static void work(int rounds) {
    unsigned x = 1;
    for (int i = 0; i < rounds; i++) {
        x = x * 31 + i;
        x ^= x >> 3;
    }
    sink = x;
}

static void *serve(void *first_sleep_us) {
    usleep((size_t)first_sleep_us);
    for (int i = 0; i < requests; i++) {
        {
            TIMEVAR_SCOPE("wait");
            usleep(sleep_us);
        }
        {
            TIMEVAR_SCOPE("parse");
            work(rounds_of_a_phase);
        }
        {
            TIMEVAR_SCOPE("look up");
            work(rounds_of_a_phase);
        }
        {
            TIMEVAR_SCOPE("reply");
            work(rounds_of_a_phase);
        }
    }
    return NULL;
}

int main(int count, char **arguments) {
    if (count != 5) {
        double start = cpu_seconds();
        work(100000000);
        return printf("%.0f\n", 100000000 * 33.3e-6 / (cpu_seconds() - start)) < 0;
    }
    int workers = atoi(arguments[1]);
    requests = atoi(arguments[2]), sleep_us = atoi(arguments[3]), rounds_of_a_phase = atoi(arguments[4]);
    tv_init();
    pthread_t *threads = calloc(workers, sizeof *threads);
    for (int i = 0; i < workers; i++)
        if (pthread_create(&threads[i], NULL, serve, (void *)((size_t)sleep_us * i / workers))) return 1;
    for (int i = 0; i < workers; i++) pthread_join(threads[i], NULL);
    return printf("%f\n", cpu_seconds()) < 0;
}
