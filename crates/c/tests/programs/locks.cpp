// One phase holds a marked lock that another wants, first in C++'s way and then in C's.
#include <chrono>
#include <future>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <timevar/timevar.hpp>

static timevar::marked<std::mutex> cache{"cache"};

static struct {
    pthread_rwlock_t lock_itself;
    tv_lock mark;
    void lock() { TIMEVAR_ACQUIRE(&mark, pthread_rwlock_wrlock(&lock_itself)); }
    void unlock() { TIMEVAR_RELEASE(&mark, pthread_rwlock_unlock(&lock_itself)); }
} table = {PTHREAD_RWLOCK_INITIALIZER, TIMEVAR_LOCK("table")};

template <class Mutex>
static void contend(Mutex &mutex) {
    TIMEVAR_SCOPE("evict");
    std::unique_lock<Mutex> held(mutex);
    std::thread waiter([&] {
        timevar::unit request(tv_phase_new("request"), "one");
        std::lock_guard<Mutex> wanted(mutex);
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    held.unlock();
    waiter.join();
}

int main() {
    tv_init();
    contend(cache);
    contend(table);
    // This gives the flight recorder time to store its trace.
    std::this_thread::sleep_for(std::chrono::milliseconds(1500));
    return cache.try_lock() ? cache.unlock(), 0 : 1;
}
