/* A program that knows nothing of timevar, with one slow function. The README finds that function. */
#include <stdio.h>
#include <stdlib.h>

enum { IDS = 30000 };

/* This compares every id with every other, where sorting them first would do. */
static int count_duplicates(const int *ids) {
    int duplicates = 0;
    for (int at = 0; at < IDS; at++) {
        for (int other = 0; other < at; other++) duplicates += ids[other] % 99991 == ids[at] % 99991;
    }
    return duplicates;
}

int main(void) {
    static int ids[IDS];
    for (int at = 0; at < IDS; at++) ids[at] = rand();
    printf("%d duplicates\n", count_duplicates(ids));
}
