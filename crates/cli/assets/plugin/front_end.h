// Samples the front end of the C and C++ compilers, for which GCC has no events: a timer's signal
// interrupts it, and the handler notes where in the source it is and what it is instantiating.
//
// Invariant: the handler changes nothing that the compiler can see, and cannot crash it.
#pragma once

#include "fault_guard.h"
#include "headers.h"
#include "own_time.h"
#include "templates.h"

#include <signal.h>
#include <time.h>

namespace {
namespace front_end {

// Under `timevar build` each signal also stops the compiler for its tracer, which makes a short
// period costly.
const long PERIOD_NS = 2000000;

bool is_sampling;
volatile sig_atomic_t is_parsing, is_collecting_garbage;
unsigned samples, samples_while_parsing;
timer_t timer;
double cpu_ns_at_start;

void on_tick(int) {
    location_t where = input_location;
    if (is_parsing && !is_collecting_garbage) {
        samples_while_parsing++;
        fault_guard::attempt([&] { templates::sample(where); });
    }
    samples++;
    headers::sample(where);
}

void handle_ticks(void (*handler)(int)) {
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigaction(SIGPROF, &action, nullptr);
}

// A timer of CPU time would fire only at the kernel's ticks, so this one is of wall time. It gives no
// more than one sample for any stretch in which the compiler has no core.
void start() {
    struct sigaction in_use = {};
    sigset_t blocked;
    sigaction(SIGPROF, nullptr, &in_use);
    sigprocmask(SIG_BLOCK, nullptr, &blocked);
    sigevent event = {};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGPROF;
    const bool are_signals_free = in_use.sa_handler == SIG_DFL && !sigismember(&blocked, SIGPROF) && !sigismember(&blocked, SIGSEGV);
    if (!are_signals_free || timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) return timevar_gcc_cannot_sample();
    headers::watch_directives();
    fault_guard::install();
    handle_ticks(on_tick);
    is_sampling = true;
    cpu_ns_at_start = cpu_ns();
    const itimerspec periodic = {{0, PERIOD_NS}, {0, PERIOD_NS / 2}};
    timer_settime(timer, 0, &periodic, nullptr);
}

// Hands the results to the library, which puts them in the profile. It is harmless to repeat.
void stop() {
    if (!is_sampling) return;
    const own_time counted;
    is_sampling = false;
    timer_delete(timer);
    // Ignoring the signal discards one that is still pending, which the default action would die of.
    handle_ticks(SIG_IGN);
    handle_ticks(SIG_DFL);
    const double ns_per_sample = (cpu_ns() - cpu_ns_at_start) / MAX(samples, 1);
    headers::report(ns_per_sample);
    fault_guard::remove();
    templates::report(ns_per_sample);
    timevar_gcc_finish(double(templates::samples) / MAX(samples_while_parsing, 1));
}

}  // namespace front_end
}  // namespace
