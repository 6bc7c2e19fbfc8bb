/* A virtual clock for rivers' native code, loaded with LD_PRELOAD. Linux only.
 *
 * The wall clock of the whole process stands still where it was put, but for a microsecond a reading, so
 * that timestamps stay distinct. The monotonic clock runs on and can be made to jump, for rivers alone:
 * Python and libc hand absolute deadlines to the kernel, which knows nothing of the jumps.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000LL
#define ALARM_TOKEN 0xC10CC10CC10CC10CULL
#define CALLED_BY_RIVERS in_rivers(__builtin_return_address(0))

static _Atomic int64_t wall, jumped;
static uintptr_t code_start, code_end;
static int alarm_fd = -1;

static int in_rivers(void *address) {
    return (uintptr_t)address >= code_start && (uintptr_t)address < code_end;
}

static int64_t to_nanos(const struct timespec *time) { return time->tv_sec * SECOND + time->tv_nsec; }

static struct timespec from_nanos(int64_t nanos) { return (struct timespec){nanos / SECOND, nanos % SECOND}; }

/* What the harness calls. */

void virtual_start(uintptr_t start, uintptr_t end) {
    alarm_fd = eventfd(0, EFD_CLOEXEC);
    code_start = start;
    code_end = end;
}

void virtual_set_wall(int64_t nanos) {
    if (nanos > wall) wall = nanos;
}

void virtual_jump(int64_t nanos) {
    jumped += nanos;
    eventfd_write(alarm_fd, 1);
}

static int is_runnable(long thread) {
    char path[64], stat[128] = "";
    snprintf(path, sizeof path, "/proc/self/task/%ld/stat", thread);
    int fd = open(path, O_RDONLY);
    if (fd < 0) return 1;
    ssize_t size = read(fd, stat, sizeof stat - 1);
    close(fd);
    char *name_end = size > 0 ? strrchr(stat, ')') : NULL;
    return !name_end || name_end[2] == 'R' || name_end[2] == 'D';
}

/* The processor time that the other threads have used, or -1 if one of them has work to do. */
static int64_t others_time(int check_states) {
    DIR *threads = opendir("/proc/self/task");
    int64_t total = 0;
    for (struct dirent *entry; total >= 0 && (entry = readdir(threads));) {
        long thread = atol(entry->d_name);
        if (thread == 0 || thread == gettid()) continue;
        struct timespec used;
        clockid_t thread_clock = (clockid_t)(~(unsigned)thread << 3) | 6; /* as in pthread_getcpuclockid */
        int busy = clock_gettime(thread_clock, &used) || (check_states && is_runnable(thread));
        total = busy ? -1 : total + to_nanos(&used);
    }
    closedir(threads);
    return total;
}

/* True if every other thread was asleep and none ran while we looked, so that none can have woken another.
 * A thread that waits for a processor counts as awake, which makes the answer independent of load. */
int virtual_is_idle(void) {
    int64_t before = others_time(0);
    return before >= 0 && others_time(1) == before && others_time(0) == before;
}

/* What rivers calls. */

int clock_gettime(clockid_t clock, struct timespec *time) {
    static int (*real)(clockid_t, struct timespec *);
    if (!real) real = dlsym(RTLD_NEXT, "clock_gettime");
    if (clock == CLOCK_REALTIME && wall) {
        *time = from_nanos(wall += 1000);
        return 0;
    }
    int failed = real(clock, time);
    if (!failed && clock == CLOCK_MONOTONIC && CALLED_BY_RIVERS) *time = from_nanos(to_nanos(time) + jumped);
    return failed;
}

/* tokio sleeps here until its next timer. A jump ends the sleep, and tokio sees a wake-up without events. */
int epoll_wait(int poller, struct epoll_event *events, int capacity, int timeout) {
    if (CALLED_BY_RIVERS) {
        struct epoll_event alarm = {EPOLLIN | EPOLLET, {.u64 = ALARM_TOKEN}};
        epoll_ctl(poller, EPOLL_CTL_ADD, alarm_fd, &alarm);
    }
    int count = epoll_pwait(poller, events, capacity, timeout, NULL);
    for (int i = 0; i < count; i++)
        if (events[i].data.u64 == ALARM_TOKEN) events[i] = events[--count];
    return count;
}

/* Rust's timed waits give futex a deadline on the jumped clock. The kernel needs it on the real one. */
long syscall(long number, ...) {
    static long (*real)(long, ...);
    if (!real) real = dlsym(RTLD_NEXT, "syscall");
    long args[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++) args[i] = va_arg(list, long);
    va_end(list);

    struct timespec deadline;
    int is_wait = number == SYS_futex && ((int)args[1] & ~FUTEX_PRIVATE_FLAG) == FUTEX_WAIT_BITSET;
    if (is_wait && args[3] && CALLED_BY_RIVERS) {
        int64_t nanos = to_nanos((struct timespec *)args[3]) - jumped;
        deadline = from_nanos(nanos > 0 ? nanos : 0);
        args[3] = (long)&deadline;
    }
    return real(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}
