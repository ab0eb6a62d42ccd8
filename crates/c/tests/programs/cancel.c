/* Makes each kind of call on a new thread whose cancellation is pending. The call must return, and the
 * thread must then end at its own next cancellation point. */
#include "check.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static FILE *sink;
static tv_profile *earlier;

static void start(void) {
    static const char *const settings[] = {"TIMEVAR_OUT=out", "TIMEVAR_REPORT=1", "TIMEVAR_RING=banana", NULL};
    tv_init_with(settings);
}

static void record(void) {
    tv_phase kind = tv_phase_new("request"), step = tv_phase_new("step");
    tv_token unit = tv_begin_unit(kind, "a");
    tv_stamp stamp;
    tv_name_thread("worker");
    tv_push_phase(step);
    burn(10);
    tv_pop_phase(step);
    for (int i = 0; i < 100000; i++) tv_pop(tv_push(step));
    tv_take_stamp(&stamp, 1);
    tv_pop(unit);
}

static void declare(void) {
    tv_line line = {"declared", NULL, NULL, -1};
    tv_declare(&line, 1, NULL);
}

static void timer(void) {
    tv_timer *timer = tv_timer_new();
    tv_timer_pop(timer, tv_timer_push(timer, tv_phase_new("apart")));
    tv_profile_free(tv_timer_snapshot(timer));
    tv_timer_free(timer);
}

static void snapshot(void) { CHECK((earlier = tv_snapshot()) != NULL); }
static void look_up(void) { CHECK(tv_profile_figure(earlier, "request", "count") == 1); }
static void print(void) { CHECK(tv_print(NULL, "tree", sink) == 0 && tv_print(earlier, "gcc", NULL) == 0); }
static void save(void) { CHECK(tv_profile_save(earlier, "saved") == 0 && tv_profile_save(earlier, "no/such") == -1); }
static void log_units(void) { CHECK(tv_log_units("units.csv", NULL, 0, NULL, 0) == 0); }

static void fork_in_a_phase(void) {
    tv_token token = tv_push(tv_phase_new("fork"));
    if (fork() == 0) exit(7);
    tv_pop(token);
}

static void (*const calls[])(void) = {start, record, declare,   timer,     snapshot, look_up,  print,
                                      save,  tv_init, log_units, log_units, record,   tv_flush, fork_in_a_phase};
static size_t next, returned;

static void *cancelled_at_once(void *ends_by_itself) {
    pthread_cancel(pthread_self());
    calls[next]();
    returned++;
    if (!ends_by_itself) pthread_testcancel();
    return NULL;
}

static void *run(void *ends_by_itself) {
    pthread_t thread;
    void *result;
    CHECK(pthread_create(&thread, NULL, cancelled_at_once, ends_by_itself) == 0 && pthread_join(thread, &result) == 0);
    return result;
}

int main(void) {
    int status;
    CHECK((sink = fopen("/dev/null", "w")) != NULL && setvbuf(sink, NULL, _IONBF, 0) == 0);
    for (; next < sizeof calls / sizeof *calls; next++) CHECK(run(NULL) == PTHREAD_CANCELED && returned == next + 1);
    CHECK(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 7);
    /* The hooks for the end of a thread and of the process run with the cancellation still pending. */
    next = 1;
    CHECK(run(&status) == NULL && figure("request", "count") == 3);
    pthread_cancel(pthread_self());
    return 0;
}
