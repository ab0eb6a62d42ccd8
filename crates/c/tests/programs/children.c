/* Forks in the way that the argument names. A child that is to store its profile prints its process id, and
 * records until it is killed. */
#define _DEFAULT_SOURCE
#include "check.h"
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void step(int unused) {
    tv_token token = tv_push(tv_phase_new("serve"));
    (void)unused;
    nap(5);
    tv_pop(token);
}

static int threads(void) {
    struct stat tasks;
    CHECK(stat("/proc/self/task", &tasks) == 0);
    return (int)tasks.st_nlink - 2;
}

static void announce(void) {
    alarm(120);
    printf("%d\n", (int)getpid());
    fflush(stdout);
}

static void serve(void) {
    for (announce();;) step(0);
}

/* The parent waits, and exits as its child does. */
static void become_child(void) {
    int status;
    if (fork() == 0) return;
    CHECK(wait(&status) > 0);
    _exit(status != 0);
}

int main(int count, char **arguments) {
    const char *way = arguments[count - 1];
    tv_push(tv_phase_new("main"));
    if (strcmp(way, "no fork") == 0) serve();
    if (strstr(way, "daemon")) CHECK(daemon(1, 1) == 0);
    if (strcmp(way, "stuck daemon") == 0) {
        tv_push(tv_phase_new("serve"));
        for (announce();;) pause();
    }
    if (strcmp(way, "daemon") == 0) serve();
    become_child();
    if (strstr(way, "worker")) serve();
    if (strcmp(way, "signal handler") == 0) {
        struct sigaction action = {0};
        action.sa_handler = step;
        sigaction(SIGUSR1, &action, NULL);
        for (int i = 0; i < 30; i++) raise(SIGUSR1);
    } else if (strcmp(way, "own allocator") == 0) {
        for (int i = 0; i < 30; i++) step(0);
    } else {
        nap(200);
    }
    CHECK(threads() == 1);
    return 0;
}
