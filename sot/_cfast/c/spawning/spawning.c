#define _GNU_SOURCE
#include "spawning.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    char *const *command, *const *environment;
    int input, output;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    pid_t pid;
    int error;
} Launch;

static void spawn_and_wait(Launch *launch) {
    launch->error = posix_spawn(&launch->pid, launch->command[0], &launch->files,
                                &launch->attributes, launch->command, launch->environment);
    if (!launch->error) waitpid(launch->pid, NULL, 0);
}

#ifdef __linux__
#include <sys/syscall.h>

#define STACK_BYTES (256 << 10)
#define CLOSE_ON_EXEC 4 /* CLOSE_RANGE_CLOEXEC, which older headers lack */

static int go_between(void *launch) {
#ifdef SYS_close_range
    syscall(SYS_close_range, 3, ~0U, CLOSE_ON_EXEC); /* in this process's own copy of the table */
#endif
    spawn_and_wait(launch);
    return 0;
}

/* A child that is cloned with no exit signal is one that a plain `wait` passes over. `exec` would
 * give it the signal back, so it only stands between us and the command. */
static int spawn_through_clone(Launch *launch) {
    char *stack = malloc(STACK_BYTES);
    pid_t pid = stack ? clone(go_between, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, launch) : -1;
    if (pid > 0) waitpid(pid, NULL, __WCLONE);
    free(stack);
    return pid > 0;
}
#else
static int spawn_through_clone(Launch *launch) { return 0; }
#endif

int sot_run_unseen(char *const *command, char *const *environment, int input, int output, int *group) {
    /* In a program that has closed its standard streams, either file may have one of their numbers. */
    Launch launch = {command, environment, fcntl(input, F_DUPFD_CLOEXEC, 3),
                     fcntl(output, F_DUPFD_CLOEXEC, 3), .error = ECHILD};
    sigset_t all, none, before;
    sigfillset(&all);
    sigemptyset(&none);
    if (launch.input < 0 || launch.output < 0) {
        launch.error = errno;
    } else {
        posix_spawn_file_actions_init(&launch.files);
        posix_spawn_file_actions_adddup2(&launch.files, launch.input, 0);
        posix_spawn_file_actions_adddup2(&launch.files, launch.output, 1);
        posix_spawn_file_actions_addopen(&launch.files, 2, "/dev/null", O_WRONLY, 0);
        posix_spawnattr_init(&launch.attributes);
        posix_spawnattr_setsigdefault(&launch.attributes, &all);
        posix_spawnattr_setsigmask(&launch.attributes, &none);
        posix_spawnattr_setflags(&launch.attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
                                                         POSIX_SPAWN_SETSIGMASK);
        pthread_sigmask(SIG_SETMASK, &all, &before); /* the clone must run none of our handlers */
        if (!spawn_through_clone(&launch)) spawn_and_wait(&launch);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        posix_spawnattr_destroy(&launch.attributes);
        posix_spawn_file_actions_destroy(&launch.files);
    }
    close(launch.input);
    close(launch.output);
    *group = launch.pid;
    return launch.error;
}
