/* One task holds an object that another waits for. The holder never says that it had to wait. */
#include <ittnotify.h>
#include <pthread.h>
#include <time.h>

static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
static __itt_domain *domain;

static void *pop(void *unused) {
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create("pop"));
    __itt_sync_prepare(&queue);
    pthread_mutex_lock(&queue);
    __itt_sync_acquired(&queue);
    __itt_sync_releasing(&queue);
    pthread_mutex_unlock(&queue);
    __itt_task_end(domain);
    return unused;
}

int main(void) {
    pthread_t waiter;
    struct timespec hold = {0, 400000000};
    domain = __itt_domain_create("app");
    __itt_sync_create(&queue, "mutex", "queue", __itt_attr_mutex);
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create("refill"));
    pthread_mutex_lock(&queue);
    __itt_sync_acquired(&queue);
    pthread_create(&waiter, NULL, pop, NULL);
    nanosleep(&hold, NULL);
    __itt_sync_releasing(&queue);
    pthread_mutex_unlock(&queue);
    __itt_task_end(domain);
    return pthread_join(waiter, NULL);
}
