// tilec compress: a dense array with 2:4 sparsity becomes the two operands of `expand`.
#include "tools/cli/cli.h"
#include "tools/cli/files.h"
#include "tools/lib/run/npy.h"

#include <errno.h>
#include <string.h>

enum { GROUP = 4, KEPT = 2, GROUPS_IN_WORD = SPARSE_WORD_COLUMNS / GROUP };

// A dense array in C order. All axes but the last count as rows.
typedef struct Matrix {
  Element element;
  int64_t columns;
  void *data;
} Matrix;

static Matrix matrix_new(Arena *arena, Element element, int64_t rows, int64_t columns) {
  size_t size = (size_t)(rows * columns) * (size_t)element_info[element].bytes;
  return (Matrix){element, columns, arena_allocate(arena, size)};
}

// The array's own type where there is one like it, and else one that holds its values.
static Element element_for(const NpyArray *array) {
  if (array->kind == 'V')
    return ELEMENT_BF16;
  for (Element element = ELEMENT_I8; element < ELEMENT_COUNT; element++) {
    const ElementInfo *info = &element_info[element];
    int kind = info->is_float ? 'f' : info->is_signed ? 'i' : 'u';
    if (kind == array->kind && info->bytes == array->item_bytes && info->has_arithmetic)
      return element;
  }
  return ELEMENT_F64;
}

// The group's values, with zeros past the row's end. Returns a bit for each that is not zero.
static unsigned read_group(Matrix dense, int64_t row, int64_t group, double *items) {
  unsigned places = 0;
  for (int place = 0; place < GROUP; place++) {
    int64_t column = group * GROUP + place;
    items[place] = column < dense.columns
                       ? element_read(dense.element, dense.data, row * dense.columns + column)
                       : 0;
    places |= (unsigned)(items[place] != 0) << place;
  }
  return places;
}

// Returns the first group that has too many values, or -1.
static int64_t compress_row(Matrix dense, Matrix values, Matrix indices, int64_t row) {
  uint16_t *words = (uint16_t *)indices.data + row * indices.columns;
  for (int64_t group = 0; group < indices.columns * GROUPS_IN_WORD; group++) {
    double items[GROUP];
    unsigned places = read_group(dense, row, group, items);
    if (__builtin_popcount(places) > KEPT)
      return group;
    while (__builtin_popcount(places) < KEPT)
      places |= places + 1; // Keeps the first zero too.
    for (int64_t column = group * KEPT; places; places &= places - 1, column++) {
      int place = __builtin_ctz(places);
      words[group / GROUPS_IN_WORD] |= place << column % (GROUPS_IN_WORD * KEPT) * 2;
      if (column < values.columns)
        element_write(values.element, values.data, row * values.columns + column, items[place]);
    }
  }
  return -1;
}

static bool refuse_group(Arena *arena, const char *path, const NpyArray *array, int64_t row,
                         int64_t group) {
  const char *place = "";
  for (int axis = array->rank - 2; axis >= 0; row /= array->shape[axis--])
    place = arena_format(arena, "%lld, %s", (long long)(row % array->shape[axis]), place);
  return cli_error("%s is not 2:4 sparse: [%s%lld:%lld] has more than two values that are not "
                   "zero; prune each group of four along the last axis to two",
                   path, place, (long long)group * GROUP, (long long)(group + 1) * GROUP);
}

static OutputFile format(const Options *options, const char *name, NpyArray like, Matrix matrix) {
  OutputFile file = {options_binding(options, name), {.arena = options->arena}};
  like.shape[like.rank - 1] = matrix.columns;
  npy_format(&file.contents, matrix.element, like.rank, like.shape, matrix.data);
  return file;
}

static bool compress_file(const Options *options, const char *path) {
  Arena *arena = options->arena;
  Text bytes = {.arena = arena};
  NpyArray array = {0};
  const char *fault = file_read(path, &bytes)
                          ? npy_parse(arena, text_string(&bytes), bytes.length, &array)
                          : strerror(errno);
  if (!fault && !array.rank)
    fault = "it holds one number, and no axis";
  if (!fault && !npy_converts(&array, element_for(&array)))
    fault = "its items are raw bytes; save it as float32 or int8";
  if (fault)
    return cli_error("cannot read %s: %s", path, fault);

  int64_t columns = array.shape[array.rank - 1], rows = columns ? array.count / columns : 0;
  int64_t groups = columns / GROUP + (columns % GROUP != 0);
  Matrix dense = matrix_new(arena, element_for(&array), rows, columns);
  Matrix values = matrix_new(arena, dense.element, rows, groups * KEPT);
  Matrix indices =
      matrix_new(arena, ELEMENT_I16, rows, (groups + GROUPS_IN_WORD - 1) / GROUPS_IN_WORD);
  npy_convert(&array, dense.element, dense.data);
  for (int64_t row = 0; row < rows; row++) {
    int64_t crowded = compress_row(dense, values, indices, row);
    if (crowded >= 0)
      return refuse_group(arena, path, &array, row, crowded);
  }
  OutputFile files[] = {format(options, "values", array, values),
                        format(options, "indices", array, indices)};
  return files_replace(arena, files, COUNT_OF(files));
}

static bool check_bindings(const Options *options) {
  static const char *const names[] = {"dense", "values", "indices"};
  for (int i = 0; i < options->bindings.count; i++)
    if (options_choose(options->arena, "file", options->bindings.items[i].name, names,
                       COUNT_OF(names)) < 0)
      return false;
  for (int i = 0; i < COUNT_OF(names); i++) {
    const char *path = options_binding(options, names[i]);
    if (!path)
      return cli_error("compress also needs %s=FILE.npy", names[i]);
    for (int j = 0; j < i; j++)
      if (file_is_same(path, options_binding(options, names[j])))
        return cli_error("'%s' and '%s' must be different files", names[j], names[i]);
  }
  return true;
}

static Status compress(const Options *options) {
  if (!check_bindings(options))
    return STATUS_USAGE;
  return compress_file(options, options_binding(options, "dense")) ? STATUS_OK : STATUS_FAULT;
}

const Command command_compress = {
    .name = "compress",
    .summary = "split a 2:4 sparse array into values and indices",
    .synopsis = "dense=FILE.npy values=FILE.npy indices=FILE.npy",
    .description =
        "Reads an array that has at most two values other than zero in each group of four along\n"
        "its last axis, and writes what `expand` and the built-in sparse_matmul take.",
    .example = "compress dense=a.npy values=a_values.npy indices=a_indices.npy",
    .groups = TAKES_BINDINGS,
    .run = compress,
};
