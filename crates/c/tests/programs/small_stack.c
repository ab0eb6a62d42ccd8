/* A thread with a stack of 24 KiB records its first scopes, for which it needs a new lane. */
#include <pthread.h>
#include <timevar/timevar.h>

static void *work(void *unused) {
    for (int round = 0; round < 100000; round++) {
        TIMEVAR_SCOPE("step");
    }
    return unused;
}

int main(void) {
    pthread_attr_t small;
    pthread_t worker;
    tv_init();
    pthread_attr_init(&small);
    /* Some processors have a larger minimum, and the thread then gets the default. */
    pthread_attr_setstacksize(&small, 24 << 10);
    return pthread_create(&worker, &small, work, 0) || pthread_join(worker, 0);
}
