#include "support/text.h"

#include "support/linear.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

void text_reserve(Text *text, size_t extra) {
  if (text->bytes && text->length + extra < text->capacity)
    return;
  text->capacity = 2 * text->length + extra + 32;
  char *larger = arena_allocate(text->arena, text->capacity);
  text->bytes = text->bytes ? memcpy(larger, text->bytes, text->length) : larger;
}

void text_append_bytes(Text *text, const char *bytes, size_t length) {
  text_reserve(text, length);
  memcpy(text->bytes + text->length, bytes, length);
  text->length += length;
  text->bytes[text->length] = '\0';
}

void text_append(Text *text, const char *string) {
  text_append_bytes(text, string, strlen(string));
}

void text_format(Text *text, const char *format, ...) {
  va_list arguments;
  text_reserve(text, 0);
  size_t room = text->capacity - text->length;
  va_start(arguments, format);
  size_t length = (size_t)vsnprintf(text->bytes + text->length, room, format, arguments);
  va_end(arguments);
  if (length >= room) {
    text_reserve(text, length);
    va_start(arguments, format);
    vsnprintf(text->bytes + text->length, length + 1, format, arguments);
    va_end(arguments);
  }
  text->length += length;
}

const char *text_string(const Text *text) {
  return text->bytes ? text->bytes : "";
}

enum { LONGEST_COMPARED = 64 };

// Edits between two names, ignoring case; swapping neighbours is one edit.
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
  int cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
  for (int i = 0; i <= a_length; i++)
    for (int j = 0; j <= b_length; j++) {
      if (!i || !j) {
        cost[i][j] = i + j;
        continue;
      }
      int differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
      int best = smaller(cost[i - 1][j - 1] + differs, smaller(cost[i - 1][j], cost[i][j - 1]) + 1);
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = smaller(best, cost[i - 2][j - 2] + 1);
      cost[i][j] = best;
    }
  return cost[a_length][b_length];
}

const char *text_nearest(const char *name, const char *const *candidates, int count) {
  int length = (int)strnlen(name, LONGEST_COMPARED);
  int best_distance = (length + 1) / 3 + 1;
  const char *best = NULL;
  for (int i = 0; i < count; i++) {
    int distance =
        edit_distance(name, length, candidates[i], (int)strnlen(candidates[i], LONGEST_COMPARED));
    if (distance < best_distance) {
      best_distance = distance;
      best = candidates[i];
    }
  }
  return best;
}

locale_t text_enter_c_locale(void) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  return plain ? uselocale(plain) : plain;
}

void text_leave_c_locale(locale_t outer) {
  if (outer)
    freelocale(uselocale(outer));
}

void name_list_add_once(Arena *arena, NameList *names, const char *name) {
  for (int i = 0; i < names->count; i++)
    if (!strcmp(names->items[i], name))
      return;
  LIST_PUSH(arena, names, name);
}
