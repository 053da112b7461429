// A comparison is one JSON document (docs/compare.md), and every other format is made from that,
// so a stored baseline reads like a fresh result. These are its builders and readers.
#ifndef TOOLS_LIB_REPORT_DOCUMENT_H
#define TOOLS_LIB_REPORT_DOCUMENT_H

#include "support/text.h"

#include <jansson.h>
#include <stdbool.h>

#define COMPARISON_FORMAT "tilec-compare"

// Grows only if a field changes its meaning. Every earlier version must stay readable.
enum { COMPARISON_VERSION = 1 };

// From here on jansson allocates in the arena, so no value is null for want of memory or ever
// freed. Only this thread may then use jansson.
void document_use_arena(Arena *arena);

// The text as valid UTF-8, with no control characters but tabs and newlines.
const char *document_clean(Arena *arena, const char *text);

// Follows keys joined by dots. The readers give null, 0 or false for what is absent, null or of
// another type, so they take any document.
json_t *document_get(const json_t *root, const char *path);
const char *document_string(const json_t *root, const char *path);
double document_number(const json_t *root, const char *path);
bool document_flag(const json_t *root, const char *path);

// As document_string, but "?" in place of null.
const char *document_text(const json_t *root, const char *path);

// Appends the item unless the array has an equal one.
void document_add_once(json_t *array, json_t *item);

// An array's strings or integers.
const char *document_join(Arena *arena, const json_t *array, const char *separator);

const char *document_dump(const json_t *root, bool is_indented);

// NOLINTBEGIN(bugprone-macro-parentheses): names
#define FOR_EACH_ITEM(item, array)                                                                 \
  for (size_t item##_index = 0, item##_go = 1; item##_go; item##_go = 0)                           \
    for (json_t * item; (item = json_array_get(array, item##_index)); item##_index++)
// NOLINTEND(bugprone-macro-parentheses)

#endif
