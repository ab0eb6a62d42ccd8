#include <unistd.h>

int main(void) {
    for (int round = 0; round < 5; round++) {
#pragma omp parallel num_threads(3)
        {
#pragma omp critical
            usleep(4000);
        }
    }
    return 0;
}
