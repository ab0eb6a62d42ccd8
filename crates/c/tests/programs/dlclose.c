/* Has a runtime of its own, and loads and closes a second while a thread that used it lives on. */
#include "check.h"
#include <dlfcn.h>
#include <pthread.h>

static pthread_barrier_t step;
static tv_phase (*phase_new)(const char *);
static tv_token (*push)(tv_phase);
static void (*pop)(tv_token);

static void *worker(void *unused) {
    tv_token own = tv_push(tv_phase_new("host")), loaded = push(phase_new("plugin"));
    nap(200);
    pop(loaded);
    tv_pop(own);
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    return unused;
}

int main(void) {
    void *library = dlopen("libtimevar.so", RTLD_NOW);
    pthread_t thread;
    CHECK(library);
    *(void **)&phase_new = dlsym(library, "tv_phase_new");
    *(void **)&push = dlsym(library, "tv_push");
    *(void **)&pop = dlsym(library, "tv_pop");
    pthread_barrier_init(&step, NULL, 2);
    pthread_create(&thread, NULL, worker, NULL);
    pthread_barrier_wait(&step);
    CHECK(dlclose(library) == 0);
    pthread_barrier_wait(&step);
    return pthread_join(thread, NULL);
}
