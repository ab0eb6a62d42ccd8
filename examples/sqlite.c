/* A small server around SQLite, with two planted faults and a bystander. The README finds the second fault.
 *
 * Its argument is how many seconds to run for. With a second, `healthy`, it has no faults. */
#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <timevar/timevar.h>
#include <unistd.h>

enum { SESSIONS = 20000, FIELDS = 600 };

static sqlite3 *db;
static pthread_mutex_t db_mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int is_stopping;
static int is_healthy;

static void execute(const char *sql) {
    if (sqlite3_exec(db, sql, NULL, NULL, NULL) != SQLITE_OK) {
        fprintf(stderr, "%s\n", sqlite3_errmsg(db));
        exit(1);
    }
}

static void lock_db(void) {
    TIMEVAR_SCOPE("lock db");
    pthread_mutex_lock(&db_mutex);
}

/* The first fault: this compares every field with every other, and has no phase of its own. */
static unsigned count_duplicates(const unsigned *fields) {
    unsigned duplicates = 0;
    for (int at = 0; at < FIELDS; at++) {
        for (int other = 0; other < at; other++) duplicates += fields[other] % 1009 == fields[at] % 1009;
    }
    return duplicates;
}

static unsigned decode(unsigned *seed) {
    TIMEVAR_SCOPE("decode");
    unsigned fields[FIELDS];
    for (int at = 0; at < FIELDS; at++) fields[at] = (unsigned)rand_r(seed);
    return fields[0] + (is_healthy ? 0 : count_duplicates(fields));
}

static void *serve(void *name) {
    char sql[100];
    unsigned seed = (unsigned)pthread_self();
    tv_name_thread(name);
    for (; !is_stopping; usleep(2000)) {
        tv_token request = tv_begin_unit(tv_phase_new("request"), "touch");
        snprintf(sql, sizeof sql, "UPDATE sessions SET seen = seen + 1 WHERE id = %u", decode(&seed) % SESSIONS);
        lock_db();
        {
            TIMEVAR_SCOPE("query");
            execute(sql);
        }
        pthread_mutex_unlock(&db_mutex);
        tv_pop(request);
    }
    return NULL;
}

/* The second fault: this scans the whole table, again and again, while it holds the mutex. */
static void *expire(void *name) {
    tv_name_thread(name);
    for (; !is_stopping; usleep(40000)) {
        TIMEVAR_SCOPE("expire");
        lock_db();
        for (int scan = 0; scan < (is_healthy ? 0 : 6); scan++) {
            execute("DELETE FROM sessions WHERE seen < 0 OR token LIKE '%expired%'");
        }
        pthread_mutex_unlock(&db_mutex);
    }
    return NULL;
}

/* This is busy all the time, but never takes the mutex. */
static void *compress(void *name) {
    volatile unsigned state = 1;
    tv_name_thread(name);
    while (!is_stopping) {
        TIMEVAR_SCOPE("compress logs");
        for (int step = 0; step < 1000000; step++) state = state * 69069 + 1;
    }
    return NULL;
}

int main(int count, char **arguments) {
    void *(*const jobs[])(void *) = {serve, serve, serve, expire, compress};
    char *const names[] = {"worker", "worker", "worker", "janitor", "logger"};
    pthread_t threads[5];
    is_healthy = count > 2;
    sqlite3_open(":memory:", &db);
    execute("CREATE TABLE sessions (id INTEGER PRIMARY KEY, seen, token);"
            "WITH RECURSIVE ids (id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM ids WHERE id < 20000) "
            "INSERT INTO sessions SELECT id, 0, hex(randomblob(64)) FROM ids");
    for (int at = 0; at < 5; at++) pthread_create(&threads[at], NULL, jobs[at], names[at]);
    sleep(count > 1 ? (unsigned)atoi(arguments[1]) : 5);
    is_stopping = 1;
    for (int at = 0; at < 5; at++) pthread_join(threads[at], NULL);
    return sqlite3_close(db);
}
