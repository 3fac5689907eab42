/* Prints when each of COUNT wake-ups came, in a bare 200 Hz loop. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
    int count = atoi(argv[argc - 1]);
    double *woke_s = calloc(count, sizeof(double));
    struct timespec due, now;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (int tick = 0; tick < count; tick++) {
        due.tv_nsec += 5000000;
        due.tv_sec += due.tv_nsec / 1000000000;
        due.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        clock_gettime(CLOCK_MONOTONIC, &now);
        woke_s[tick] = now.tv_sec + now.tv_nsec * 1e-9;
    }
    for (int tick = 0; tick < count; tick++) printf("%.7f\n", woke_s[tick]);
}
