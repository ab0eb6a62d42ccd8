#include "check.h"
#include <timevar/timevar.hpp>

static int evaluated = 0;

static const char *name(const char *text) {
    evaluated++;
    return text;
}

static void resolve(int depth) {
    TIMEVAR_SCOPE(name("resolve"));
    timevar::span lookup(tv_phase_new(name("lookup")));
    if (depth == 0) throw 1;
    if (depth > 0) resolve(depth - 1);
}

int main() {
    tv_init();
    try {
        timevar::unit function(tv_phase_new(name("function")), "f");
        timevar::laps laps;
        laps.end(tv_phase_new("lex"));
        function.set_size(3);
        timevar::scope pass(tv_phase_new("first"));
        pass.next(tv_phase_new("second"));
        resolve(2);
    } catch (int) {
    }
#ifdef TIMEVAR_DISABLE
    CHECK(evaluated == 0);
#else
    CHECK(evaluated == 5 && figure("resolve", "count") == 3 && figure("lookup", "count") == 1);
    CHECK(figure("lex", "count") == 1 && figure("second", "count") == 1 && figure("resolve", "misuse") == 0);
#endif
}
