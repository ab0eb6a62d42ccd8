/* What a task costs, against the floor: see the ignored test. */
#include <ittnotify.h>
#include <stdio.h>

static volatile unsigned long long stamps[2];

int main(void) {
    __itt_domain *domain = __itt_domain_create("app");
    __itt_string_handle *name = __itt_string_handle_create("task");
    for (int sample = 0; sample < 101; sample++) {
        unsigned long long start = __builtin_ia32_rdtsc();
        for (int round = 0; round < 200000; round++) stamps[0] = __builtin_ia32_rdtsc(), stamps[1] = __builtin_ia32_rdtsc();
        unsigned long long middle = __builtin_ia32_rdtsc();
        for (int round = 0; round < 200000; round++) {
            __itt_task_begin(domain, __itt_null, __itt_null, name);
            __itt_task_end(domain);
        }
        printf("%.3f\n", (double)(__builtin_ia32_rdtsc() - middle) / (double)(middle - start));
    }
    return 0;
}
