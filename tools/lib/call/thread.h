// The threads that the compiler works on.
#ifndef TOOLS_LIB_CALL_THREAD_H
#define TOOLS_LIB_CALL_THREAD_H

#include <pthread.h>
#include <stdbool.h>

// Starts a thread whose stack is deep enough for any source within the language's limits.
bool thread_start(pthread_t *thread, void *(*work)(void *), void *context);

#endif
