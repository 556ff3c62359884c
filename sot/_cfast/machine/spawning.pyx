"""Runs a command that the program does not see as a child of its own."""

import os


cdef extern from "c/spawning/spawning.h":
    int sot_run_unseen(char **command, char **environment, int input, int output, int *group)


cdef bytearray pointers_to(list words):
    """An array of C strings that ends with a NULL. It lasts no longer than the words."""
    cdef bytearray memory = bytearray((len(words) + 1) * sizeof(char *))
    cdef bytes word
    for i, word in enumerate(words):
        (<char **><char *>memory)[<Py_ssize_t>i] = word
    return memory


def run_unseen(command, environment, int input, int output):
    """See `c/spawning/spawning.h`. Gives the id of the command's process group."""
    cdef list words = [os.fsencode(word) for word in command]
    cdef list settings = [os.fsencode(f"{name}={value}") for name, value in environment.items()]
    cdef bytearray first = pointers_to(words), second = pointers_to(settings)
    cdef int group, error
    error = sot_run_unseen(<char **><char *>first, <char **><char *>second, input, output, &group)
    if error:
        raise OSError(error, os.strerror(error), command[0])
    return group
