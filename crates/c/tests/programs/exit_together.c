/* As many threads as the argument says call exit at once. */
#include "check.h"
#include <pthread.h>
#include <unistd.h>

static pthread_barrier_t all;

static void *work(void *unused) {
    tv_pop(tv_push(tv_phase_new("work")));
    pthread_barrier_wait(&all);
    exit(5);
    return unused;
}

int main(int count, char **arguments) {
    int threads = atoi(arguments[count - 1]);
    pthread_t thread;
    pthread_barrier_init(&all, NULL, threads);
    while (threads--) CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    for (;;) pause();
}
