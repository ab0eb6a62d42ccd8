#include "a.h"

int answer(void) { return 42; }
