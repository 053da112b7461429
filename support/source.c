// Knows files by their first bytes, and by their names.
#include "support/source.h"

#include <string.h>

static bool starts_with(const Source *source, const char *prefix) {
  return source->length >= strlen(prefix) && !memcmp(source->text, prefix, strlen(prefix));
}

const char *source_start(const Source *source) {
  static const char byte_order_mark[] = "\xEF\xBB\xBF";
  return source->text + (starts_with(source, byte_order_mark) ? strlen(byte_order_mark) : 0);
}

const char *source_mix_up(const Source *source) {
  static const char utf16[] = "in UTF-16; save it as UTF-8";
  static const char *const signatures[][2] = {
      {"\xFF\xFE", utf16},
      {"\xFE\xFF", utf16},
      {"\177ELF", "a cubin or another ELF binary, not text"},
      {"\x50\xED\x55\xBA", "a CUDA fat binary, not text"},
      {"\x93NUMPY", "a .npy array, not text"},
  };
  for (int i = 0; i < COUNT_OF(signatures); i++)
    if (starts_with(source, signatures[i][0]))
      return signatures[i][1];
  const char *text = source->text;
  if (source->length >= 4 && !text[0] != !text[1] && !text[0] == !text[2] && !text[1] == !text[3])
    return utf16;
  return source->length && memchr(text, 0, source->length) ? "binary, not text" : NULL;
}

const char *source_ascii_name(Arena *arena, const Source *source, bool is_import) {
  Text text = {.arena = arena};
  for (const char *at = source->name; *at; at++) {
    if (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
      text_append_bytes(&text, at, 1);
    else if (is_import)
      text_format(&text, "%%%02X", (unsigned char)*at);
    else
      text_append(&text, "?");
  }
  return text.length ? text_string(&text) : "?";
}

const char *path_base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

const Source *source_find(const Source *table, const char *name) {
  for (; table->name; table++)
    if (!strcmp(table->name, name))
      return table;
  return NULL;
}
