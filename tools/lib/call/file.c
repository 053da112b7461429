// Reads the files that options name.
#include "tools/lib/call/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static void close_stream(void *place) {
  FILE **stream = place;
  if (*stream)
    fclose(*stream);
  *stream = NULL;
}

const char *text_read_file(const char *path, Text *text) {
  FILE **stream = ARENA_NEW(text->arena, FILE *);
  arena_defer(text->arena, close_stream, stream);
  *stream = fopen(path, "rb");
  if (!*stream)
    return strerror(errno);
  struct stat status;
  if (!fstat(fileno(*stream), &status) && S_ISREG(status.st_mode))
    text_reserve(text, (size_t)status.st_size);
  char buffer[1 << 16];
  while (!feof(*stream) && !ferror(*stream))
    text_append_bytes(text, buffer, fread(buffer, 1, sizeof buffer, *stream));
  const char *fault = ferror(*stream) ? strerror(errno) : NULL;
  close_stream(stream);
  return fault;
}
