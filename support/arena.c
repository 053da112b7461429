// A bump allocator over a list of zeroed chunks.
#include "support/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_BYTES = 0 }; // A chunk for each allocation lets the sanitizer see overruns.
#else
enum { CHUNK_BYTES = 64 * 1024 };
#endif

typedef struct ArenaChunk {
  struct ArenaChunk *next;
  size_t used, size;
  alignas(max_align_t) unsigned char bytes[];
} ArenaChunk;

typedef struct ArenaCleanup {
  struct ArenaCleanup *next;
  void (*release)(void *resource);
  void *resource;
} ArenaCleanup;

void arena_exhaust(Arena *arena) {
  if (arena->on_exhaustion)
    longjmp(*arena->on_exhaustion, 1);
  abort();
}

static ArenaChunk *add_chunk(Arena *arena, size_t size) {
  size_t room = size > CHUNK_BYTES ? size : CHUNK_BYTES;
  ArenaBudget *budget = arena->budget;
  if (budget && budget->held + room > budget->limit) {
    arena->is_over_budget = true;
    arena_exhaust(arena);
  }
  ArenaChunk *chunk = calloc(1, sizeof *chunk + room);
  if (!chunk)
    arena_exhaust(arena);
  if (budget)
    budget->held += room;
  chunk->size = room;
  chunk->next = arena->chunks;
  return arena->chunks = chunk;
}

void *arena_allocate(Arena *arena, size_t size) {
  if (size > SIZE_MAX / 2)
    arena_exhaust(arena);
  size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
  arena->work += size;
  ArenaChunk *chunk = arena->chunks;
  if (!chunk || chunk->size - chunk->used < size)
    chunk = add_chunk(arena, size);
  chunk->used += size;
  return chunk->bytes + chunk->used - size;
}

void *arena_copy(Arena *arena, const void *source, size_t size) {
  void *copy = arena_allocate(arena, size);
  return size ? memcpy(copy, source, size) : copy;
}

void arena_defer(Arena *arena, void (*release)(void *resource), void *resource) {
  ArenaCleanup *cleanup = malloc(sizeof *cleanup);
  if (!cleanup) {
    release(resource);
    arena_exhaust(arena);
  }
  *cleanup = (ArenaCleanup){arena->cleanups, release, resource};
  arena->cleanups = cleanup;
}

void arena_free(Arena *arena) {
  arena_close_scratch(arena);
  while (arena->cleanups) {
    ArenaCleanup *cleanup = arena->cleanups;
    arena->cleanups = cleanup->next;
    cleanup->release(cleanup->resource);
    free(cleanup);
  }
  while (arena->chunks) {
    ArenaChunk *next = arena->chunks->next;
    if (arena->budget)
      arena->budget->held -= arena->chunks->size;
    free(arena->chunks);
    arena->chunks = next;
  }
}

Arena *arena_open_scratch(Arena *parent) {
  Arena *scratch = ARENA_NEW(parent, Arena);
  scratch->on_exhaustion = parent->on_exhaustion;
  scratch->budget = parent->budget;
  return parent->scratch = scratch;
}

void arena_close_scratch(Arena *parent) {
  if (!parent->scratch)
    return;
  arena_free(parent->scratch);
  parent->work += parent->scratch->work;
  parent->is_over_budget |= parent->scratch->is_over_budget;
  parent->scratch = NULL;
}

char *arena_string(Arena *arena, const char *start, size_t length) {
  char *copy = arena_allocate(arena, length + 1);
  return length ? memcpy(copy, start, length) : copy;
}

char *arena_format_list(Arena *arena, const char *format, va_list arguments) {
  va_list measured;
  va_copy(measured, arguments);
  size_t size = (size_t)vsnprintf(NULL, 0, format, measured) + 1;
  va_end(measured);
  char *string = arena_allocate(arena, size);
  vsnprintf(string, size, format, arguments);
  return string;
}

char *arena_format(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *string = arena_format_list(arena, format, arguments);
  va_end(arguments);
  return string;
}

void *arena_double(Arena *arena, const void *items, int count, int *capacity, size_t item_size) {
  *capacity = count ? 2 * count : 4;
  void *larger = arena_allocate(arena, (size_t)*capacity * item_size);
  return items ? memcpy(larger, items, (size_t)count * item_size) : larger;
}
