#define TBB_USE_PROFILING_TOOLS 1
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <chrono>
#include <thread>

int main() {
    tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 4);
    tbb::task_arena(4).execute([] {
        tbb::parallel_for(tbb::blocked_range<int>(0, 64, 1),
                          [](tbb::blocked_range<int>) { std::this_thread::sleep_for(std::chrono::milliseconds(2)); },
                          tbb::simple_partitioner());
    });
}
