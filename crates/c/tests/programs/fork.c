/* It never calls tv_init: the variable starts it. */
#include "check.h"
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    tv_token link = tv_begin_unit(tv_phase_new("link"), "program"), laps = tv_begin_laps();
    int status;
    tv_lap(laps, tv_phase_new("before"));
    if (fork() == 0) {
        tv_lap(laps, tv_phase_new("in the child"));
        tv_pop(link);
        exit(3);
    }
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 3);
    tv_start(tv_phase_new("still running"));
    exit(0);
}
