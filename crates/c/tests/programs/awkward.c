/* Code that the header's inline functions must not get in the way of. */
#define noinline __attribute__((__noinline__))
int table, slot, place, copy;
#include <timevar/timevar.h>

inline void in_a_plain_inline_function(tv_phase step) { tv_pop(tv_push(step)); }
__attribute__((target("arch=haswell"))) void for_another_processor(tv_phase step) { tv_pop(tv_push(step)); }

int count_steps(void) {
    tv_phase step = tv_phase_new("step");
    tv_init();
    for (int call = 0; call < 3000000; call++) tv_pop(tv_push(step));
    tv_profile *profile = tv_snapshot();
    int count = (int)tv_profile_figure(profile, "step", "count");
    tv_profile_free(profile);
    return count;
}

int main(void) { return count_steps() != 3000000; }
