/* Run as `nanosleep HZ COUNT`. Prints when each wake-up of a bare loop came. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
    int period_ns = 1000000000 / atoi(argv[argc - 2]), count = atoi(argv[argc - 1]);
    double *woke_s = calloc(count, sizeof(double));
    struct timespec due, now;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (int tick = 0; tick < count; tick++) {
        due.tv_nsec += period_ns;
        due.tv_sec += due.tv_nsec / 1000000000;
        due.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        clock_gettime(CLOCK_MONOTONIC, &now);
        woke_s[tick] = now.tv_sec + now.tv_nsec * 1e-9;
    }
    for (int tick = 0; tick < count; tick++) printf("%.7f\n", woke_s[tick]);
}
