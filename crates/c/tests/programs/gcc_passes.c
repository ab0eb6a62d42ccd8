#include <timevar/compat/timevar.h>

#include "check.h"

static int look_up(int depth) {
    bool was_running = timevar_cond_start(TV_NAME_LOOKUP);
    timevar_push(TV_TREE_PTA);
    burn(3);
    if (depth > 0) look_up(depth - 1);
    timevar_cond_stop(TV_NAME_LOOKUP, was_running);
    POP_TIMEVAR_AND_RETURN(TV_TREE_PTA, depth);
}

void *optimise(void *unused) {
#ifdef __cplusplus
    auto_timevar outer(TV_CGRAPHOPT);
#endif
    timevar_push(TV_TREE_PRE);
    timevar_ggc_mem_total += 1 << 22;
    burn(20);
    look_up(2);
    timevar_pop(TV_TREE_PRE);
    return unused;
}
