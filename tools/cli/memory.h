// Memory that lasts until the program ends. When there is no more, the program says so and exits.
#ifndef TOOLS_CLI_MEMORY_H
#define TOOLS_CLI_MEMORY_H

#include <stddef.h>

#define LENGTH_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define FORMATS_LIKE_PRINTF __attribute__((format(printf, 1, 2)))

// Has the heap grow in large steps, and not shrink between compilations.
void cli_prepare_heap(void);

// Zeroed, and never null.
__attribute__((returns_nonnull)) void *cli_allocate(size_t count, size_t item_size);
FORMATS_LIKE_PRINTF char *cli_format(const char *format, ...);

// Takes over a block from malloc, or the null of its failure.
__attribute__((returns_nonnull)) void *cli_keep(void *block);

_Noreturn void cli_exit_for_memory(void);

#endif
