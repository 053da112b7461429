// Reads sizes and scalars off the command line, and finds the shapes that follow from them.
#include "tools/lib/run/sizes.h"

#include "tools/cli/cli.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *sizes_name(const Kernel *kernel, int index) {
  if (index < kernel->dimensions.count)
    return kernel->dimensions.items[index].name;
  const Parameter *parameter = &kernel->parameters.items[index - kernel->dimensions.count];
  return parameter->rank ? NULL : parameter->name;
}

bool sizes_check_bindings(const Options *options, const Module *module) {
  NameList names = {0};
  for (int i = 0; i < module->kernels.count; i++) {
    const Kernel *kernel = module->kernels.items[i]->launch.kernel;
    for (int j = 0; j < kernel->parameters.count; j++)
      name_list_add_once(options->arena, &names, kernel->parameters.items[j].name);
    for (int j = 0; j < kernel->dimensions.count; j++)
      name_list_add_once(options->arena, &names, kernel->dimensions.items[j].name);
    for (int j = 0; j < kernel->settings.count; j++)
      if (options_binding(options, kernel->settings.items[j].name))
        return cli_error("'%s' is a constant; set it with -D", kernel->settings.items[j].name);
  }
  for (int i = 0; i < options->bindings.count; i++)
    if (options_choose(options->arena, "parameter or dimension", options->bindings.items[i].name,
                       names.items, names.count) < 0)
      return false;
  return true;
}

static bool read_number(const char *name, const char *word, Element element, double *number) {
  char *end = NULL;
  *number = strtod(word, &end);
  if (element == ELEMENT_BOOL && (!strcmp(word, "true") || !strcmp(word, "false")))
    *number = *word == 't';
  else if (*end || isnan(*number))
    return cli_error("%s=%s: '%s' takes a number", name, word, name);
  double rounded = element_round(element, *number);
  if (!element_info[element].is_float && rounded != *number)
    return cli_error("%s=%s: that is not a value of type %s", name, word,
                     element_info[element].name);
  *number = rounded;
  return true;
}

static bool read_dimension(const Dimension *dimension, const char *word, double *size) {
  if (!read_number(dimension->name, word, ELEMENT_I32, size))
    return false;
  if (*size < 0 || *size > MAX_DIMENSION)
    return cli_error("%s=%s: a dimension is from 0 to 2^30", dimension->name, word);
  return !dimension->is_fixed || *size == dimension->size ||
         cli_error("%s=%s, but -D fixed it at %d", dimension->name, word, dimension->size);
}

double *sizes_given(Arena *arena, const Kernel *kernel, const Options *options) {
  double *sizes = ARENA_ARRAY(arena, double, sizes_count(kernel));
  for (int i = 0; i < kernel->dimensions.count; i++) {
    const Dimension *dimension = &kernel->dimensions.items[i];
    const char *word = options_binding(options, dimension->name);
    sizes[i] = dimension->is_fixed ? (double)dimension->size : NAN;
    if (word && !read_dimension(dimension, word, &sizes[i]))
      return NULL;
  }
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    const char *word = parameter->rank ? NULL : options_binding(options, parameter->name);
    double *number = &sizes[sizes_of_scalar(kernel, i)];
    *number = parameter->rank ? 0 : NAN;
    if (word && !read_number(parameter->name, word, parameter->element, number))
      return NULL;
  }
  return sizes;
}

void sizes_evaluate(const Kernel *kernel, const double *sizes, double *values) {
  for (const Op *op = kernel->top->first; op->code != OP_GRID; op = op->next)
    if (op->code == OP_DIMENSION)
      values[op_result(op)->id] = sizes[op->dimension];
    else if (op->code == OP_PARAMETER)
      values[op_result(op)->id] = sizes[sizes_of_scalar(kernel, op->parameter)];
    else if (op->code != OP_REQUIRE)
      values[op_result(op)->id] = evaluate_scalar(op, values);
}

const char *sizes_describe(Arena *arena, const Kernel *kernel, const double *sizes) {
  Text text = {.arena = arena};
  for (int i = 0; i < sizes_count(kernel); i++)
    if (sizes_name(kernel, i))
      text_format(&text, "%s%s=%.*g", text.length ? " " : "", sizes_name(kernel, i),
                  sizes[i] == floor(sizes[i]) ? 10 : 7, sizes[i]);
  return text_string(&text);
}
