#ifndef SOT_SPAWNING_H
#define SOT_SPAWNING_H

/* Run a command to its end in a process group of its own, with these files as its standard input
 * and output. Returns 0, with the group's id in `group`, or an error number.
 *
 * On Linux the program cannot tell: it gets no SIGCHLD, `wait` in another thread does not return,
 * and the command inherits none of its other files. */
int sot_run_unseen(char *const *command, char *const *environment, int input, int output, int *group);

#endif
