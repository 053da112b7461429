// A line is known by a hash of its shape. The table forgets on a clash, which only keeps a line.
#include "isa/ptx/digest.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { REMEMBERED = 1024 };

static uint64_t shape_of(const char *start, const char *end) {
  const char *at = start + (*start == '@' ? strcspn(start, " \t\n") : 0);
  uint64_t hash = 1;
  for (at += strspn(at, " \t"); at < end && *at != ' ' && *at != '\t'; at++)
    hash = 131 * hash + (unsigned char)*at;
  for (; at < end; at++)
    if (*at < '0' || *at > '9')
      hash = 131 * hash + (unsigned char)*at;
  return hash;
}

static bool is_one_instruction(const char *start, const char *end) {
  size_t length = (size_t)(end - start);
  return (*start == '@' || (*start >= 'a' && *start <= 'z')) &&
         memchr(start, ';', length) == end - 1 && memchr(start, '%', length);
}

Source ptx_digest(Arena *arena, const char *ptx) {
  Text text = {.arena = arena};
  uint64_t shapes[REMEMBERED] = {0};
  bool is_between_statements = true;
  while (*ptx) {
    const char *start = ptx + strspn(ptx, " \t"), *end = start + strcspn(start, "\n");
    bool is_dropped = start == end || !strncmp(start, "//", 2);
    if (*ptx == '}')
      memset(shapes, 0, sizeof shapes);
    if (!is_dropped && is_between_statements && is_one_instruction(start, end)) {
      uint64_t shape = shape_of(start, end);
      is_dropped = shapes[shape % REMEMBERED] == shape;
      shapes[shape % REMEMBERED] = shape;
    }
    if (!is_dropped) {
      is_between_statements = strchr(";{}:", end[-1]);
      text_append_bytes(&text, start, (size_t)(end - start));
    }
    text_append_bytes(&text, "\n", 1);
    ptx = end + (*end == '\n');
  }
  return (Source){"PTX", text_string(&text), text.length};
}
