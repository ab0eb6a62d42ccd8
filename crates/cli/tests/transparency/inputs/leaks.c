#include <stdlib.h>

void *volatile last;

int main(void) {
    for (int n = 0; n < 9; n++) last = malloc(9);
}
