// An array is bound as the word NAME=the array, so that it replaces an earlier value of that name
// and is replaced by a later one, as any word is.
#include "tools/lib/run/tensors.h"

#include "backends/host/launcher/launcher.h"
#include "tools/lib/call/file.h"
#include "tools/lib/call/task.h"

#include <string.h>

static const char array_value[] = "the array";

int tilec_options_bind_array(tilec_options *options, const char *name, const tilec_array *array) {
  if (!options || !name || !array || !array->type)
    return launcher_fail(TILEC_ERROR_ARGUMENT,
                         "the options, the name, the array or its type is NULL");
  Arena *arena = options->arena;
  jmp_buf on_exhaustion;
  arena->on_exhaustion = &on_exhaustion;
  if (setjmp(on_exhaustion))
    return fail_for_memory();
  BoundArray bound = {arena_format(arena, "%s", name), *array};
  bound.array.type = arena_format(arena, "%s", array->type);
  LIST_PUSH(arena, &options->arrays, bound);
  return tilec_options_set(options, "bind", arena_format(arena, "%s=%s", name, array_value));
}

const tilec_array *tensor_bound_array(const tilec_options *options, const char *name) {
  const char *value = options_bound_value(options, name);
  if (!value || strcmp(value, array_value) != 0)
    return NULL;
  for (int i = options->arrays.count - 1; i >= 0; i--)
    if (!strcmp(options->arrays.items[i].name, name))
      return &options->arrays.items[i].array;
  return NULL;
}

const char *tensor_read_bound(Arena *arena, const tilec_options *options, const char *name,
                              NpyArray *array) {
  const tilec_array *bound = tensor_bound_array(options, name);
  if (bound)
    return npy_adopt(arena, bound, array);
  Text bytes = {.arena = arena};
  const char *fault = text_read_file(options_bound_value(options, name), &bytes);
  return fault ? fault : npy_parse(arena, text_string(&bytes), bytes.length, array);
}

const char *tensor_read(Arena *arena, const tilec_options *options, const Parameter *parameter,
                        NpyArray *array) {
  const char *fault = tensor_read_bound(arena, options, parameter->name, array);
  if (fault)
    return fault;
  if (!npy_converts(array, parameter->element))
    return array->item_bytes == 2
               ? "its items are raw pairs of bytes, which only a bf16 parameter takes"
               : "its items are raw bytes, which only an 8-bit float or a packed parameter takes";
  if (array->rank != parameter->rank)
    return arena_format(arena, "its rank is %d, and the parameter's is %d", array->rank,
                        parameter->rank);
  return NULL;
}
