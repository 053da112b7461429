// As a C compiler's -MD -MP writes it:
//
//   k.c k.h: k.tile common.tile
//   common.tile:
//
// An import's own empty rule lets make go on after the file has been removed or renamed.
#include "tools/cli/depfile.h"

#include "tools/cli/cli.h"

#include <string.h>

// Null after reporting.
static const char *escape(const char *path) {
  if (strpbrk(path, "\n\r")) {
    cli_error("--depfile cannot name a file with a line break in its path");
    return NULL;
  }
  const char *separator = strpbrk(path, ";|"); // Ninja has no escape for these.
  if (separator) {
    cli_error("--depfile cannot name %s: a build system would split it at the `%c`; rename it",
              path, *separator);
    return NULL;
  }
  char *escaped = cli_allocate(2 * strlen(path) + 1, 1), *end = escaped;
  for (const char *at = path; *at; at++) {
    // Backslashes stand for themselves, except before a blank.
    char after_backslashes = at[strspn(at, "\\")];
    bool needs_backslash =
        strchr("#:", *at) || after_backslashes == ' ' || after_backslashes == '\t';
    if (needs_backslash)
      *end++ = '\\';
    else if (*at == '$')
      *end++ = '$';
    *end++ = *at;
  }
  return escaped;
}

// Null if `text` is, or after reporting.
static const char *append(const char *text, const char *before, const char *path,
                          const char *after) {
  const char *escaped = text ? escape(path) : NULL;
  return escaped ? cli_format("%s%s%s%s", text, before, escaped, after) : NULL;
}

const char *depfile_text(const Output *outputs, int count, const char *source,
                         const tilec_program *program) {
  const char *text = "";
  for (int i = 0; i < count; i++)
    text = append(text, "", outputs[i].path, i + 1 < count ? " " : ":");
  if (source)
    text = append(text, " ", source, "");
  for (int i = 0; tilec_import_path_at(program, i); i++)
    text = append(text, " ", tilec_import_path_at(program, i), "");
  for (int i = 0; tilec_import_path_at(program, i); i++)
    text = append(text, "\n", tilec_import_path_at(program, i), ":");
  return text ? cli_format("%s\n", text) : NULL;
}
