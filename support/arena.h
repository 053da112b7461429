// Memory that is freed all at once. A compilation owns one arena, so no pass frees anything.
#ifndef SUPPORT_ARENA_H
#define SUPPORT_ARENA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// What several arenas may hold together, in bytes. They may belong to different threads.
typedef struct ArenaBudget {
  size_t limit;
  atomic_size_t held;
} ArenaBudget;

// A zeroed Arena is empty and ready.
typedef struct Arena {
  struct ArenaChunk *chunks;
  // Where to jump when the system has no more memory. Every entry point of a library sets it;
  // left null, exhaustion aborts.
  jmp_buf *on_exhaustion;
  // The bytes handed out, and what users add: a measure of effort that, unlike time, is the same
  // in every run.
  size_t work;
  ArenaBudget *budget; // Optional, and set while the arena is empty. Past it, it is exhausted too.
  bool is_over_budget;
  struct Arena *scratch;
  struct ArenaCleanup *cleanups;
} Arena;

// Zeroed memory, aligned for any type. Never null.
__attribute__((returns_nonnull)) void *arena_allocate(Arena *arena, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(Arena *arena, const void *source, size_t size);
void arena_free(Arena *arena);

// Has arena_free call `release(resource)`, the latest first, so that a jump leaks nothing that lies
// outside the arena. If memory runs out here, the resource is released before the jump.
void arena_defer(Arena *arena, void (*release)(void *resource), void *resource);

// An arena for short-lived work, one at a time. It counts toward its parent's budget and work, and
// is freed with its parent if a jump passes over its closing. Closing hands `is_over_budget` on.
Arena *arena_open_scratch(Arena *parent);
void arena_close_scratch(Arena *parent);

// Jumps to `on_exhaustion`.
_Noreturn void arena_exhaust(Arena *arena);

#define ARENA_NEW(arena, Type) ((Type *)arena_allocate(arena, sizeof(Type)))
#define ARENA_ARRAY(arena, Type, count)                                                            \
  ((Type *)arena_allocate(arena, sizeof(Type) * (size_t)(count)))

char *arena_string(Arena *arena, const char *start, size_t length);
PRINTF_LIKE(2) char *arena_format(Arena *arena, const char *format, ...);
char *arena_format_list(Arena *arena, const char *format, va_list arguments);

// A growing array in an arena: `LIST(int) numbers = {0}; LIST_PUSH(arena, &numbers, 7);`.
// A push may move the items, and evaluates `list` more than once.
#define LIST(Type)                                                                                 \
  struct {                                                                                         \
    Type *items; /* NOLINT(bugprone-macro-parentheses): a type */                                  \
    int count, capacity;                                                                           \
  }

#define LIST_PUSH(arena, list, ...)                                                                \
  do {                                                                                             \
    __typeof__(*(list)->items) pushed_item = (__VA_ARGS__);                                        \
    (list)->items =                                                                                \
        arena_grow(arena, (list)->items, (list)->count, &(list)->capacity, sizeof pushed_item);    \
    (list)->items[(list)->count++] = pushed_item;                                                  \
  } while (0)

// A copy of a full list's items, with room for as many again.
__attribute__((returns_nonnull)) void *arena_double(Arena *arena, const void *items, int count,
                                                    int *capacity, size_t item_size);

// Returns `items`, or a larger copy, with room for one more than `count`.
static inline void *arena_grow(Arena *arena, void *items, int count, int *capacity,
                               size_t item_size) {
  return items && count < *capacity ? items
                                    : arena_double(arena, items, count, capacity, item_size);
}

#endif
