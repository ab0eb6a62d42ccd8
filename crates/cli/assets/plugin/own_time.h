// Tells the command how much CPU time the compiler would have taken without this plugin.
//
// The plugin's time goes mostly to starting and to storing its profile. That is stored after the
// plugin's last event, so the command takes all that follows that event for the plugin's too.
#pragma once

#include <time.h>

namespace {

double cpu_ns() {
    timespec now = {};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

// For as long as one of these lives, CPU time is the plugin's own.
class own_time {
public:
    ~own_time() { total_ns_ += cpu_ns() - start_ns_; }

    // capture/inject/gcc/mod.rs sets the variable, and reads the file.
    static void report() {
        const double of_compiler = cpu_ns() - total_ns_;
        const char *path = getenv("CPU_TIME_FILE_OF_TIMEVAR");
        if (FILE *file = path ? fopen(path, "w") : nullptr) {
            fprintf(file, "%.0f\n", of_compiler);
            fclose(file);
        }
    }

private:
    static double total_ns_;
    const double start_ns_ = cpu_ns();
};

double own_time::total_ns_;

}  // namespace
