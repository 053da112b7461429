// Reads files, and replaces them atomically.
#include "tools/cli/files.h"

#include "tools/cli/cli.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Enough for all of a regular file, and for the read that finds its end.
static size_t first_capacity(FILE *stream, size_t limit) {
  enum { SPARE_BYTES = 1 << 16 };
  struct stat status;
  bool is_regular = !fstat(fileno(stream), &status) && S_ISREG(status.st_mode);
  return is_regular && (size_t)status.st_size <= limit ? (size_t)status.st_size + SPARE_BYTES
                                                       : SPARE_BYTES;
}

static bool read_stream(FILE *stream, size_t limit, Input *input) {
  size_t length = 0;
  char *bytes = NULL;
  for (size_t capacity = first_capacity(stream, limit);; capacity *= 2) {
    char *larger = realloc(bytes, capacity + 1);
    if (!larger)
      cli_exit_for_memory();
    bytes = larger;
    length += fread(bytes + length, 1, capacity - length, stream);
    if (feof(stream) || ferror(stream) || length > limit)
      break;
  }
  bytes[length] = '\0';
  input->bytes = cli_keep(bytes);
  input->length = length;
  return !ferror(stream);
}

static bool read_path(const char *path, size_t limit, Input *input) {
  *input = (Input){path, "", 0};
  FILE *stream = fopen(path, "rb");
  if (!stream)
    return false;
  bool is_read = read_stream(stream, limit, input);
  int reason = errno;
  fclose(stream);
  errno = reason;
  return is_read;
}

bool input_read(const char *path, Input *input) {
  return read_path(path, SIZE_MAX, input);
}

bool input_read_or_stdin(const char *path, size_t limit, Input *input) {
  if (strcmp(path, "-") != 0)
    return read_path(path, limit, input);
  input->name = "<stdin>";
  return read_stream(stdin, limit, input);
}

bool file_is_special(const char *path) {
  struct stat status;
  return !stat(path, &status) && !S_ISREG(status.st_mode);
}

bool file_is_same(const char *a, const char *b) {
  struct stat first, second;
  if (stat(a, &first) || stat(b, &second))
    return !strcmp(a, b);
  return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool write_and_close(FILE *stream, const Output *file) {
  if (!stream)
    return false;
  bool is_written = fwrite(file->bytes, 1, file->length, stream) == file->length;
  return !fclose(stream) && is_written;
}

static mode_t mode_for(const char *path) {
  struct stat status;
  if (!stat(path, &status))
    return status.st_mode & 0777;
  mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

static bool is_stream(const Output *file) {
  return !strcmp(file->path, "-") || file_is_special(file->path);
}

static bool write_stream(const Output *file) {
  if (strcmp(file->path, "-") != 0)
    return write_and_close(fopen(file->path, "wb"), file);
  fwrite(file->bytes, 1, file->length, stdout); // main checks it.
  return true;
}

typedef struct Draft {
  char *path; // Null for a stream.
  const char *destination;
  bool exists;
} Draft;

static Draft name_draft(const char *path) {
  // A symbolic link stays, and what it points to is replaced.
  const char *resolved = realpath(path, cli_allocate(PATH_MAX, 1));
  path = resolved ? resolved : path;
  const char *slash = strrchr(path, '/');
  int folder_length = slash ? (int)(slash + 1 - path) : 0;
  return (Draft){cli_format("%.*s.tilec-XXXXXX", folder_length, path), path, false};
}

static bool write_draft(Draft *draft, const Output *file) {
  int descriptor = mkstemp(draft->path);
  draft->exists = descriptor >= 0;
  return draft->exists && write_and_close(fdopen(descriptor, "wb"), file) &&
         !chmod(draft->path, mode_for(draft->destination));
}

static bool cannot_write(const Output *file) {
  return cli_error("cannot write %s: %s", file->path, strerror(errno));
}

static bool write_drafts(const Output *files, Draft *drafts, int count) {
  for (int i = 0; i < count; i++)
    if (drafts[i].path && !write_draft(&drafts[i], &files[i]))
      return cannot_write(&files[i]);
  return true;
}

static bool rename_drafts(const Output *files, Draft *drafts, int count) {
  for (int i = 0; i < count; i++) {
    if (drafts[i].exists && rename(drafts[i].path, drafts[i].destination))
      return cannot_write(&files[i]);
    drafts[i].exists = false;
  }
  return true;
}

static void remove_drafts(const Draft *drafts, int count) {
  for (int i = 0; i < count; i++)
    if (drafts[i].exists)
      unlink(drafts[i].path);
}

bool outputs_write(const Output *files, int count) {
  Draft *drafts = cli_allocate((size_t)count, sizeof *drafts);
  for (int i = 0; i < count; i++)
    if (!is_stream(&files[i]))
      drafts[i] = name_draft(files[i].path);
    else if (!write_stream(&files[i]))
      return cannot_write(&files[i]);

  // While drafts exist, signals wait, and a limit on file size is an error like a full disk.
  sigset_t all, held_before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &held_before);
  bool is_well = write_drafts(files, drafts, count) && rename_drafts(files, drafts, count);
  remove_drafts(drafts, count);
  signal(SIGXFSZ, signal(SIGXFSZ, SIG_IGN)); // Drops one that is pending.
  pthread_sigmask(SIG_SETMASK, &held_before, NULL);
  return is_well;
}
