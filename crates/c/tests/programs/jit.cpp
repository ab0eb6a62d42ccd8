#include "check.h"
#include <timevar/compat/jittimer.h>

int main() {
    CHECK(JitTimer::OpenCsv("methods.csv"));
    tv_phase resolveToken = JitTimer::DeclareApi("resolveToken");
    for (unsigned size = 10; size <= 30; size += 10) {
        JitTimer timer(size, "=A.\"b\",c");
        timer.CLRApiCallEnter(resolveToken);
        burn(1);
        timer.CLRApiCallLeave();
        timer.EndPhase(PHASE_READ, 77);
        timer.EndPhase(PHASE_COLOUR);
        timer.EndPhase(PHASE_COLOUR);
        timer.EndPhase(PHASE_ALLOCATE);
        if (size == 30) timer.MeetsFilter();
    }
    JitTimer::PrintCompTimeStats(stdout);
}
