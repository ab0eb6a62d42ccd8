/* Closes descriptors, as a daemon does, and opens the file "host" in their place. Nothing may be written
 * to it, and none of its descriptors may be read or closed. */
#include "check.h"
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LAST = 12 };

static void replace_from(int first) {
    for (int descriptor = first; descriptor <= LAST; descriptor++) close(descriptor);
    for (int descriptor = first; descriptor <= LAST; descriptor++) CHECK(open("host", O_RDWR) == descriptor);
}

static void check_from(int first) {
    for (int descriptor = first; descriptor <= LAST; descriptor++) CHECK(lseek(descriptor, 0, SEEK_CUR) == 0);
}

static void request(void) { tv_pop(tv_begin_unit(tv_phase_new("request"), "GET")); }

int main(int count, char **arguments) {
    const char *way = arguments[count - 1];
    for (int descriptor = 3; descriptor <= LAST; descriptor++) close(descriptor);
    if (strcmp(way, "redirected") == 0) {
        static const char *const settings[] = {"TIMEVAR_REPORT=1", NULL};
        CHECK(freopen("log", "w", stderr) != NULL);
        tv_init_with(settings);
        request();
        return 0;
    }
    CHECK(tv_log_units("units.csv", NULL, 0, NULL, 0) == 0);
    if (strcmp(way, "again and again") == 0) {
        for (int round = 0; round < 5000; round++) {
            request();
            replace_from(3);
            check_from(3);
        }
        return 0;
    }
    request();
    CHECK(figure("request", "count") == 1);
    replace_from(0);
    CHECK(chdir("/") == 0);
    request();
    CHECK(figure("request", "count") == 2);
    /* This drops the first log. */
    CHECK(tv_log_units("/dev/full", NULL, 0, NULL, 0) == -1 && tv_log_units("/dev/null", NULL, 0, NULL, 0) == 0);
    check_from(0);
    return 0;
}
