#include "tools/lib/report/document.h"

#include <string.h>

static Arena *document_arena; // jansson's allocator takes no context.

static void *allocate(size_t size) {
  return arena_allocate(document_arena, size);
}

static void keep(void *memory) {
  (void)memory;
}

void document_use_arena(Arena *arena) {
  document_arena = arena;
  json_set_alloc_funcs(allocate, keep);
}

// The bytes of the character at `text`; 0 if it is malformed, as jansson judges, or a control.
static size_t character_bytes(const char *text) {
  unsigned char first = (unsigned char)*text;
  if (first < 0x80)
    return (first >= ' ' && first != 0x7F) || first == '\t' || first == '\n';
  size_t length = first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : 2;
  return strnlen(text, length) == length && json_stringn(text, length) ? length : 0;
}

const char *document_clean(Arena *arena, const char *text) {
  Text clean = {.arena = arena};
  for (size_t length; *text; text += length + !length) {
    length = character_bytes(text);
    text_append_bytes(&clean, text, length);
    text_append(&clean, length || *text == '\r' ? "" : "\xEF\xBF\xBD");
  }
  return text_string(&clean);
}

json_t *document_get(const json_t *root, const char *path) {
  size_t length = strcspn(path, ".");
  json_t *value = json_object_get(root, arena_string(document_arena, path, length));
  if (json_is_null(value))
    return NULL;
  return path[length] ? document_get(value, path + length + 1) : value;
}

const char *document_string(const json_t *root, const char *path) {
  return json_string_value(document_get(root, path));
}

const char *document_text(const json_t *root, const char *path) {
  const char *string = document_string(root, path);
  return string ? string : "?";
}

double document_number(const json_t *root, const char *path) {
  return json_number_value(document_get(root, path));
}

bool document_flag(const json_t *root, const char *path) {
  const json_t *value = document_get(root, path);
  return json_is_true(value);
}

void document_add_once(json_t *array, json_t *item) {
  FOR_EACH_ITEM (other, array) {
    if (json_equal(other, item))
      return;
  }
  json_array_append(array, item);
}

const char *document_join(Arena *arena, const json_t *array, const char *separator) {
  Text text = {.arena = arena};
  FOR_EACH_ITEM (item, array) {
    text_append(&text, item_index ? separator : "");
    if (json_is_string(item))
      text_append(&text, json_string_value(item));
    else
      text_format(&text, "%.0f", json_number_value(item));
  }
  return text_string(&text);
}

const char *document_dump(const json_t *root, bool is_indented) {
  return json_dumps(root, JSON_REAL_PRECISION(6) | (is_indented ? JSON_INDENT(2) : JSON_COMPACT));
}
