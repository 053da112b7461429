// A file's text and name, and what an editor or a mix-up of files may have made of them.
#ifndef SUPPORT_SOURCE_H
#define SUPPORT_SOURCE_H

#include "support/diagnostics.h"

// The text after any byte-order mark.
const char *source_start(const Source *source);

// Whether `at` is the last byte of LF, CRLF or CR.
static inline bool source_ends_line(const char *at, const char *end) {
  return *at == '\n' || (*at == '\r' && (at + 1 == end || at[1] != '\n'));
}

// What the file is, if no text that a reader can take, as in "the file is ...". Else null.
const char *source_mix_up(const Source *source);

// The file's name for a string or a comment of PTX, which is ASCII and has no escapes. Other bytes
// become `?`; but `%E6` and the like in an import's name, which must tell it from the others.
const char *source_ascii_name(Arena *arena, const Source *source, bool is_import);

// What follows a path's last slash.
const char *path_base_name(const char *path);

// The row of that name in a table from tilec_embed; or null.
const Source *source_find(const Source *table, const char *name);

#endif
