#define TIMEVAR_IMPLEMENTATION
#define TIMEVAR_DETAILS true
#include <timevar/compat/timevar.h>

#include "check.h"
#include <pthread.h>

void *optimise(void *);

int main(void) {
    pthread_t threads[3];
    int index;
    CHECK(!timevar_enable && !timevar_cond_start(TV_NAME_LOOKUP));
    timevar_init();
    timevar_start(TV_TOTAL);
    timevar_start(TV_PHASE_OPT_GEN);
    for (index = 0; index < 3; index++) pthread_create(&threads[index], NULL, optimise, NULL);
    for (index = 0; index < 3; index++) pthread_join(threads[index], NULL);
    timevar_stop(TV_PHASE_OPT_GEN);
    timevar_stop(TV_TOTAL);
    CHECK(figure("|name lookup", "count") == 3 && figure("tree PRE", "bytes") == 3 << 22);
    timevar_print(stdout);
    print_time("parse", 1500000);
    return 0;
}
