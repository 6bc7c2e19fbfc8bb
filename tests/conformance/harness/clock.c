/* One movable wall clock for all the processes of a case, loaded with LD_PRELOAD. Linux only.
 *
 * The file that CONFORMANCE_CLOCK names says where the clock was last set, and how slowly it runs.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000LL
#define REAL(name) ({ static __typeof__(name) *real; real ? real : (real = dlsym(RTLD_NEXT, #name)); })

/* A writer fills the setting that is not in use, and then switches to it. */
static volatile struct { int64_t in_use; struct { int64_t monotonic, wall, slowness; } settings[2]; } *shared;

__attribute__((constructor)) void conformance_follow(void) {
    const char *path = getenv("CONFORMANCE_CLOCK");
    int file = path ? open(path, O_RDONLY) : -1;
    if (file < 0) return;
    shared = mmap(NULL, sizeof *shared, PROT_READ, MAP_SHARED, file, 0);
    close(file);
}

static int64_t to_nanos(const struct timespec *time) { return time->tv_sec * SECOND + time->tv_nsec; }

static struct timespec from_nanos(int64_t nanos) { return (struct timespec){nanos / SECOND, nanos % SECOND}; }

static int64_t real_nanos(clockid_t clock) {
    struct timespec time;
    REAL(clock_gettime)(clock, &time);
    return to_nanos(&time);
}

static int64_t wall_nanos(void) {
    if (!shared) return real_nanos(CLOCK_REALTIME);
    __typeof__(shared->settings[0]) set = shared->settings[shared->in_use];
    return set.wall + (real_nanos(CLOCK_MONOTONIC) - set.monotonic) / set.slowness;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (!shared || clock != CLOCK_REALTIME) return REAL(clock_gettime)(clock, time);
    *time = from_nanos(wall_nanos());
    return 0;
}

int gettimeofday(struct timeval *time, void *zone) {
    int64_t nanos = wall_nanos();
    *time = (struct timeval){nanos / SECOND, nanos % SECOND / 1000};
    return 0;
}

time_t time(time_t *out) {
    time_t seconds = wall_nanos() / SECOND;
    return out ? *out = seconds : seconds;
}

/* The kernel needs a deadline on the real clock. One on the monotonic clock is decades before either. */
static struct timespec real_deadline(const struct timespec *deadline) {
    if (!shared || deadline->tv_sec < 500000000) return *deadline;
    return from_nanos(to_nanos(deadline) - wall_nanos() + real_nanos(CLOCK_REALTIME));
}

int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
    struct timespec real = real_deadline(deadline), *until = &real;
    return REAL(sem_timedwait)(semaphore, until);
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline) {
    struct timespec real = real_deadline(deadline), *until = &real;
    return REAL(pthread_cond_timedwait)(condition, mutex, until);
}
