// Whole files in and out.
#ifndef TOOLS_CLI_FILES_H
#define TOOLS_CLI_FILES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Input {
  const char *name;  // As messages call it.
  const char *bytes; // With a zero after them.
  size_t length;
} Input;

// On failure errno says why.
bool input_read(const char *path, Input *input);

// "-" is standard input. It stops soon after `limit` bytes, which leaves the refusal to the reader.
bool input_read_or_stdin(const char *path, size_t limit, Input *input);

typedef struct Output {
  const char *path; // "-" is standard output.
  const void *bytes;
  size_t length;
} Output;

// Writes all beside their places and then renames them, so that a failure leaves the old files as
// they were, and an interrupt all old or all new. False after reporting it.
bool outputs_write(const Output *outputs, int count);

// Whether `path` exists and is no regular file: a device, a pipe or a folder.
bool file_is_special(const char *path);

// Whether two paths name one file, be it one that does not exist yet.
bool file_is_same(const char *a, const char *b);

#endif
