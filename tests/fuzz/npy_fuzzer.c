// Any bytes as a .npy file. What is read is cast to each type, written, and must read back the
// same.
#include "tests/fuzz/fuzzer.h"
#include "tools/lib/run/npy.h"

#include <stdlib.h>
#include <string.h>

static Text rewrite(Arena *arena, const NpyArray *array, Element element) {
  void *items = arena_allocate(arena, (size_t)array->count * (size_t)element_info[element].bytes);
  npy_convert(array, element, items);
  Text file = {.arena = arena};
  npy_format(&file, element, array->rank, array->shape, items);
  return file;
}

static void check_round_trip(Arena *arena, const NpyArray *array, Element element) {
  Text first = rewrite(arena, array, element);
  NpyArray written;
  if (npy_parse(arena, first.bytes, first.length, &written) || written.count != array->count)
    abort();
  // No kernel writes a packed type, and a raw e5m2 may be an infinity, which a cast saturates.
  if (element_is_packed(element) || element == ELEMENT_E5M2)
    return;
  Text second = rewrite(arena, &written, element);
  if (first.length != second.length || memcmp(first.bytes, second.bytes, first.length) != 0)
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  NpyArray array;
  bool is_read = !npy_parse(&arena, (const char *)data, size, &array);
  for (Element element = 0; is_read && element < ELEMENT_COUNT; element++)
    if (npy_converts(&array, element))
      check_round_trip(&arena, &array, element);
  arena_free(&arena);
  return 0;
}
