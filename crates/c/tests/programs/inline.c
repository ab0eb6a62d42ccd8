/* Calls that the header counts in place, under default settings. The argument names what to do. */
#include "check.h"
#include <dirent.h>
#include <pthread.h>
#include <string.h>

enum { BATCH = 100000, MAX_BATCHES = 1000 };

static tv_phase step;
static int64_t steps;

static void run_batch(void) {
    for (int call = 0; call < BATCH; call++) tv_pop(tv_push(step));
}

/* Runs until most of a batch on this thread has gone untimed. */
static void heat(void) {
    int64_t before;
    do {
        CHECK(steps < (int64_t)BATCH * MAX_BATCHES);
        before = figure("step", "untimed_calls");
        run_batch();
        steps += BATCH;
    } while (figure("step", "untimed_calls") - before < BATCH / 2);
    CHECK(figure("step", "count") == steps);
}

static void switch_off(void) {
    heat();
    tv_pause();
    run_batch();
    tv_resume();
    heat();
    tv_enable_group("loops", 0);
    run_batch();
    tv_enable_group("loops", 1);
    heat();
    tv_ignore_thread();
    run_batch();
    CHECK(figure("step", "count") == steps && figure("step", "misuse") == 0);
}

/* It asks to be called again, so that some of its rounds come after timevar has let go of the thread. */
static pthread_key_t key;
static void on_thread_end(void *value) {
    run_batch();
    pthread_setspecific(key, value);
}

static void *heat_and_end(void *value) {
    heat();
    pthread_setspecific(key, value);
    return NULL;
}

static void end_threads(void) {
    pthread_key_create(&key, on_thread_end);
    for (int round = 0; round < 8; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, heat_and_end, &key);
        pthread_join(thread, NULL);
        CHECK(figure("step", "count") >= steps && figure("step", "misuse") == 0);
        steps = figure("step", "count");
    }
}

static int count_threads(void) {
    int entries = 0;
    DIR *folder = opendir("/proc/self/task");
    while (readdir(folder)) entries++;
    closedir(folder);
    return entries - 2;
}

static void work_as_usual(void) {
    int before = count_threads();
    for (int call = 0; call < 100; call++) {
        tv_token token = tv_push(step);
        burn(1);
        tv_pop(token);
    }
    CHECK(count_threads() == before && figure("step", "untimed_calls") == 0);
    steps = 100;
    heat();
    CHECK(count_threads() == before + 1);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    tv_init();
    step = tv_phase_in_group("loops", "step");
    if (strcmp(argv[1], "switch off") == 0) switch_off();
    if (strcmp(argv[1], "end threads") == 0) end_threads();
    if (strcmp(argv[1], "work as usual") == 0) work_as_usual();
    if (strcmp(argv[1], "in place") == 0) {
#ifdef TIMEVAR_INLINE_H
        heat();
        printf("%s", timevar_table_1[1] != 0 ? "in place" : "no table");
#else
        heat();
        printf("by calls");
#endif
    }
    return 0;
}
