#include "tools/lib/verify/bindings.h"

#include "tools/cli/cli.h"
#include "tools/cli/tensor_files.h"

#include <stdlib.h>
#include <string.h>

static bool is_number(const char *word) {
  char *end = NULL;
  strtod(word, &end);
  return (*word && !*end) || !strcmp(word, "true") || !strcmp(word, "false");
}

// A path may hold two dots as well, as in ../x.npy.
static bool is_range(const char *word) {
  return strstr(word, "..") && !strchr(word, '/') && !strstr(word, ".npy");
}

static bool takes_values(const Parameter *tensor, const char *word) {
  return word && tensor->rank && tensor->direction != DIRECTION_OUT && !is_number(word);
}

// Null, or why no kernel takes this value for a name that some kernel has.
static const char *find_misfit(const Module *module, const Define *binding) {
  const char *misfit = NULL;
  for (int i = 0; i < module->kernels.count; i++) {
    const Kernel *kernel = module->kernels.items[i]->launch.kernel;
    for (int j = 0; j < sizes_count(kernel); j++)
      if (sizes_name(kernel, j) && !strcmp(sizes_name(kernel, j), binding->name))
        return NULL;
    for (int j = 0; j < kernel->parameters.count; j++) {
      const Parameter *tensor = &kernel->parameters.items[j];
      if (strcmp(tensor->name, binding->name) != 0)
        continue;
      if (takes_values(tensor, binding->value))
        return NULL;
      misfit = tensor->direction == DIRECTION_OUT
                   ? "is only written, so it takes no values"
                   : "is a tensor, which takes FILE.npy or LOW..HIGH";
    }
  }
  return misfit;
}

bool bindings_check(const Options *options, const Module *module) {
  if (!sizes_check_bindings(options, module))
    return false;
  for (int i = 0; i < options->bindings.count; i++) {
    const Define *binding = &options->bindings.items[i];
    const char *misfit = find_misfit(module, binding);
    if (misfit)
      return cli_error("%s=%s: '%s' %s", binding->name, binding->value, binding->name, misfit);
  }
  return true;
}

static bool read_range(Arena *arena, const char *name, const char *word, Element element,
                       Range *range) {
  const char *dots = strstr(word, "..");
  const char *ends[] = {arena_string(arena, word, (size_t)(dots - word)), dots + 2};
  double numbers[2];
  for (int i = 0; i < 2; i++) {
    if (!is_number(ends[i]) || dots[2] == '.') // 0...5 could end at .5 or at 5.
      return cli_error("%s=%s: a range is two numbers, as in %s=-1..2.5", name, word, name);
    numbers[i] = *ends[i] == 't' ? 1 : strtod(ends[i], NULL);
    double rounded = element_round(element, numbers[i]);
    // The 8-bit floats saturate, which leaves a number far from where it was.
    bool fits = element_info[element].is_float
                    ? isfinite(rounded) && fabs(rounded - numbers[i]) <= 1 + fabs(rounded) / 8
                    : rounded == numbers[i];
    if (!fits)
      return cli_error("%s=%s: %s is not a finite value of type %s", name, word, ends[i],
                       element_info[element].name);
    numbers[i] = rounded;
  }
  *range = (Range){true, numbers[0], numbers[1]};
  return range->low <= range->high ||
         cli_error("%s=%s: the range is empty; write the lower end first", name, word);
}

static bool read_dimension_range(Arena *arena, const Dimension *dimension, const char *word,
                                 Range *range) {
  const char *name = dimension->name;
  if (!read_range(arena, name, word, ELEMENT_I32, range))
    return false;
  if (range->low < 0 || range->high > MAX_DIMENSION)
    return cli_error("%s=%s: a dimension is from 0 to 2^30", name, word);
  return !dimension->is_fixed || range_clamp(*range, dimension->size) == dimension->size ||
         cli_error("%s=%s, but -D fixed it at %d", name, word, dimension->size);
}

static bool read_ranges(const Options *options, const Kernel *kernel, Range *ranges) {
  for (int i = 0; i < kernel->dimensions.count; i++) {
    const Dimension *dimension = &kernel->dimensions.items[i];
    const char *word = options_binding(options, dimension->name);
    if (word && is_range(word) &&
        !read_dimension_range(options->arena, dimension, word, &ranges[i]))
      return false;
  }
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    const char *word = options_binding(options, parameter->name);
    if (word && is_range(word) && parameter->direction != DIRECTION_OUT &&
        !read_range(options->arena, parameter->name, word, parameter->element,
                    &ranges[sizes_of_scalar(kernel, i)]))
      return false;
  }
  return true;
}

static Contents contents_of(Arena *arena, const NpyArray *array, const Parameter *parameter) {
  int64_t columns = array->shape[array->rank - 1], packing = element_packing(parameter->element);
  int64_t stride = (columns + packing - 1) / packing * packing;
  size_t rows = columns ? (size_t)(array->count / columns) : 0;
  void *data = arena_allocate(arena, rows * stride * element_info[parameter->element].bytes);
  npy_convert(array, parameter->element, data);
  double *items = ARENA_ARRAY(arena, double, array->count + 1);
  for (int64_t i = 0; columns && i < array->count; i++)
    items[i] = element_read(parameter->element, data, i / columns * stride + i % columns);
  Contents contents = {.items = items};
  memcpy(contents.shape, array->shape, sizeof contents.shape);
  return contents;
}

// Settles the dimensions that stand alone in the tensor's shape. The search settles the others.
static bool take_shape(const Kernel *kernel, const Parameter *parameter, const char *path,
                       const NpyArray *array, const Range *ranges, double *sizes) {
  for (int axis = 0; axis < parameter->rank; axis++) {
    const Value *extent = parameter->shape[axis];
    double size = (double)array->shape[axis], wanted = size;
    const char *name = "its extent";
    if (value_is(extent, OP_CONSTANT)) {
      wanted = extent->op->number;
    } else if (value_is(extent, OP_DIMENSION)) {
      double *settled = &sizes[extent->op->dimension];
      if (isnan(*settled))
        *settled = range_clamp(ranges[extent->op->dimension], fmin(size, MAX_DIMENSION));
      wanted = *settled;
      name = kernel->dimensions.items[extent->op->dimension].name;
    }
    if (size != wanted)
      return cli_error("%s has %.0f along axis %d of '%s', but %s is %.0f", path, size, axis,
                       parameter->name, name, wanted);
  }
  return true;
}

static bool read_files(const Options *options, const Kernel *kernel, const Range *ranges,
                       double *sizes, Contents *contents) {
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    const char *path = options_binding(options, parameter->name);
    if (!takes_values(parameter, path) || is_range(path))
      continue;
    NpyArray array;
    const char *fault = tensor_file_read(options->arena, parameter, path, &array);
    if (fault && !strstr(path, ".npy") && !strchr(path, '/'))
      return cli_error("cannot read '%s' from %s: %s; a tensor takes FILE.npy or LOW..HIGH",
                       parameter->name, path, fault);
    if (fault)
      return cli_error("cannot read '%s' from %s: %s", parameter->name, path, fault);
    if (!take_shape(kernel, parameter, path, &array, ranges, sizes))
      return false;
    contents[i] = contents_of(options->arena, &array, parameter);
  }
  return true;
}

Status bindings_read(const Options *options, const Kernel *kernel, Given *given) {
  Arena *arena = options->arena;
  Options numbers = *options;
  numbers.bindings = (DefineList){0};
  for (int i = 0; i < options->bindings.count; i++)
    if (!is_range(options->bindings.items[i].value))
      LIST_PUSH(arena, &numbers.bindings, options->bindings.items[i]);
  double *sizes = sizes_given(arena, kernel, &numbers);
  Range *ranges = ARENA_ARRAY(arena, Range, sizes_count(kernel));
  Contents *contents = ARENA_ARRAY(arena, Contents, kernel->parameters.count);
  *given = (Given){sizes, ranges, contents};
  if (!sizes || !read_ranges(options, kernel, ranges))
    return STATUS_USAGE;
  return read_files(options, kernel, ranges, sizes, contents) ? STATUS_OK : STATUS_FAULT;
}

bool bindings_check_shapes(const Given *given, const Workload *workload, const double *sizes) {
  const Kernel *kernel = workload->kernel;
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Contents *contents = &given->contents[i];
    if (contents->items &&
        memcmp(contents->shape, workload->arguments[i].shape, sizeof contents->shape) != 0)
      return cli_error("found no sizes that give '%s' the shape of its file; the nearest are %s",
                       kernel->parameters.items[i].name,
                       sizes_describe(workload->arena, kernel, sizes));
  }
  return true;
}
