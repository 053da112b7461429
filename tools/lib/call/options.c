// The options of tilec.h. Those of a compilation go to the request; one table lists the others.
#include "tools/lib/call/options.h"

#include "backends/host/launcher/launcher.h"
#include "tools/lib/call/task.h"

#include <stdlib.h>
#include <string.h>

// The setters return null, or what is wrong with the value.

static const char *set_binding(tilec_options *options, const char *value) {
  return request_assign(options->arena, &options->bindings, value);
}

static const char *set_list(tilec_options *options, const char *value) {
  static const char *const variable[] = {"define", "mma",     "copy",        "warps",
                                         "stages", "cluster", "ptx-version", "plans"};
  const char *equals = strchr(value, '=');
  if (!equals)
    return arena_format(options->arena, "expected OPTION=VALUE,VALUE, not '%s'", value);
  const char *name = arena_string(options->arena, value, (size_t)(equals - value));
  int index = 0;
  const char *fault =
      request_choose(options->arena, "option to vary", name, variable, COUNT_OF(variable), &index);
  if (!fault)
    LIST_PUSH(options->arena, &options->lists, (Define){name, equals + 1});
  return fault;
}

static const char *set_device(tilec_options *options, const char *value) {
  static const char *const names[] = {
      [DEVICE_SIMULATOR] = "sim", [DEVICE_GPU] = "gpu", [DEVICE_REFERENCE] = "ref"};
  int index = 0;
  const char *fault =
      request_choose(options->arena, "device", value, names, COUNT_OF(names), &index);
  if (fault)
    return fault;
  options->device = (DeviceKind)index;
  options->names_device = true;
  return NULL;
}

static const char *set_seed(tilec_options *options, const char *value) {
  uint64_t seed = 0;
  if (!request_read_number(value, &seed))
    return arena_format(options->arena, "--seed takes a whole number, not '%s'", value);
  options->seed = seed;
  return NULL;
}

static const char *set_width(tilec_options *options, const char *value) {
  uint64_t width = 0;
  if (!request_read_number(value, &width) || width > INT16_MAX)
    return arena_format(options->arena, "the width is from 0 to %d, not '%s'", INT16_MAX, value);
  options->width = (int)width;
  return NULL;
}

typedef enum Form { FORM_PARSED, FORM_STRING, FORM_SWITCH } Form;

typedef struct Option {
  const char *name;
  Form form;
  const char *(*parse)(tilec_options *options, const char *value);
  size_t field; // Of a string or a switch.
} Option;

#define PARSED(function) FORM_PARSED, function, 0
#define STRING(member) FORM_STRING, NULL, offsetof(tilec_options, member)
#define SWITCH(member) FORM_SWITCH, NULL, offsetof(tilec_options, member)

static const Option table[] = {
    {"prefix", STRING(prefix)},         {"embed-cubins", SWITCH(wants_cubins)},
    {"bind", PARSED(set_binding)},      {"device", PARSED(set_device)},
    {"seed", PARSED(set_seed)},         {"gpu", STRING(gpu)},
    {"baseline", STRING(baseline)},     {"max-slowdown", STRING(max_slowdown)},
    {"quick", SWITCH(wants_quick)},     {"progress", SWITCH(shows_progress)},
    {"stats", SWITCH(wants_stats)},     {"check-indices", SWITCH(checks_indices)},
    {"tune", SWITCH(wants_tuning)},     {"dependent-launch", SWITCH(wants_dependent_launch)},
    {"explain", SWITCH(wants_remarks)}, {"no-time", SWITCH(omits_time)},
    {"vary", PARSED(set_list)},         {"width", PARSED(set_width)},
    {"colour", SWITCH(wants_colour)},   {"unwritten", SWITCH(wants_unwritten)},
    {"time", SWITCH(wants_time)},       {"time-only", SWITCH(wants_time_only)},
};

static const char *set_own(tilec_options *options, const Option *option, const char *value) {
  Arena *arena = options->arena;
  void *field = (char *)options + option->field;
  if (option->form == FORM_SWITCH)
    return request_read_switch(arena, value, field);
  if (!value)
    return arena_format(arena, "the option '%s' needs a value", option->name);
  const char *copy = arena_format(arena, "%s", value);
  if (option->form == FORM_PARSED)
    return option->parse(options, copy);
  *(const char **)field = copy;
  return NULL;
}

static void add_target_names(tilec_options *options, const char *names) {
  const char *earlier = options->target_names;
  options->target_names = earlier ? arena_format(options->arena, "%s,%s", earlier, names)
                                  : arena_format(options->arena, "%s", names);
}

static const char *set_any(tilec_options *options, const char *name, const char *value) {
  NameList names = {0};
  for (int i = 0; i < COUNT_OF(table); i++)
    LIST_PUSH(options->arena, &names, table[i].name);
  for (int i = 0; request_option_name(i); i++)
    LIST_PUSH(options->arena, &names, request_option_name(i));
  int index = 0;
  const char *fault =
      request_choose(options->arena, "option", name, names.items, names.count, &index);
  if (fault)
    return fault;
  if (index < COUNT_OF(table))
    return set_own(options, &table[index], value);
  fault = request_set(options->arena, &options->request, name, value);
  if (!fault && !strcmp(name, "target"))
    add_target_names(options, value);
  return fault;
}

int tilec_options_set(tilec_options *options, const char *name, const char *value) {
  if (!options || !name)
    return launcher_fail(TILEC_ERROR_ARGUMENT, "the options or the name is NULL");
  jmp_buf on_exhaustion;
  options->arena->on_exhaustion = &on_exhaustion;
  if (setjmp(on_exhaustion))
    return fail_for_memory();
  const char *fault = set_any(options, name, value);
  return fault ? launcher_fail(TILEC_ERROR_ARGUMENT, "%s", fault) : TILEC_OK;
}

int tilec_options_add_import(tilec_options *options, const char *path, const char *text,
                             size_t length) {
  if (!options || !path || !text)
    return launcher_fail(TILEC_ERROR_ARGUMENT, "the options, the path or the text is NULL");
  Arena *arena = options->arena;
  jmp_buf on_exhaustion;
  arena->on_exhaustion = &on_exhaustion;
  if (setjmp(on_exhaustion))
    return fail_for_memory();
  LIST_PUSH(arena, &options->request.imports.given,
            (Source){arena_format(arena, "%s", path), arena_string(arena, text, length), length});
  return TILEC_OK;
}

typedef struct OwnedOptions {
  tilec_options options;
  Arena arena;
} OwnedOptions;

tilec_options *tilec_options_new(void) {
  OwnedOptions *owned = calloc(1, sizeof *owned);
  if (!owned) {
    fail_for_memory();
    return NULL;
  }
  owned->options.arena = &owned->arena;
  return &owned->options;
}

void tilec_options_free(tilec_options *options) {
  if (options)
    arena_free(options->arena);
  free(options);
}

const char *tilec_options_target(const tilec_options *options, int index) {
  bool exists = options && index >= 0 && index < options->request.targets.count;
  return exists ? options->request.targets.items[index]->name : NULL;
}

const char *options_bound_value(const tilec_options *options, const char *name) {
  for (int i = 0; i < options->bindings.count; i++)
    if (!strcmp(options->bindings.items[i].name, name))
      return options->bindings.items[i].value;
  return NULL;
}
