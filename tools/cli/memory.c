// Every block stays on one list, so that a leak checker sees it as held.
#include "tools/cli/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Kept {
  void *block;
  struct Kept *next;
} Kept;

static Kept *volatile all_kept;

// Each candidate plan takes memory and frees it. By default glibc then gives those pages back, and
// faulting them in again takes a fifteenth of a compilation.
void cli_prepare_heap(void) {
#ifdef M_TOP_PAD
  mallopt(M_TOP_PAD, 8 << 20);
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
#endif
}

void cli_exit_for_memory(void) {
  fputs("tilec: error: out of memory\n", stderr);
  exit(EXIT_FAILURE);
}

void *cli_keep(void *block) {
  Kept *kept = malloc(sizeof *kept);
  if (!block || !kept)
    cli_exit_for_memory();
  *kept = (Kept){block, all_kept};
  all_kept = kept;
  return block;
}

void *cli_allocate(size_t count, size_t item_size) {
  return cli_keep(calloc(count ? count : 1, item_size));
}

char *cli_format(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  char *string = cli_allocate(size, 1);
  va_start(arguments, format);
  vsnprintf(string, size, format, arguments);
  va_end(arguments);
  return string;
}
