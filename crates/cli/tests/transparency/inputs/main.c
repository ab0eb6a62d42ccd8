#include "a.h"

int printf(const char *, ...);

int main(void) { return printf("%d\n", answer()) < 0; }
