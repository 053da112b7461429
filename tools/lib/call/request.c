// Reads the options of a compilation. One table lists them.
#include "tools/lib/call/request.h"

#include "frontend/limits.h"
#include "isa/targets/releases.h"
#include "isa/targets/target_native.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *request_choose(Arena *arena, const char *what, const char *word,
                           const char *const *choices, int count, int *index) {
  NameList named = {0};
  Text all = {.arena = arena};
  for (int i = 0; i < count; i++) {
    if (!choices[i])
      continue;
    if (!strcmp(word, choices[i])) {
      *index = i;
      return NULL;
    }
    text_format(&all, "%s%s", named.count ? ", " : "", choices[i]);
    LIST_PUSH(arena, &named, choices[i]);
  }
  *index = -1;
  const char *nearest = text_nearest(word, named.items, named.count);
  if (nearest)
    return arena_format(arena, "unknown %s '%s'; did you mean '%s'?", what, word, nearest);
  return arena_format(arena, "unknown %s '%s'; choose from %s", what, word, text_string(&all));
}

const char *request_assign(Arena *arena, DefineList *list, const char *word) {
  const char *equals = strchr(word, '=');
  if (!equals || equals == word || !equals[1])
    return arena_format(arena, "expected NAME=VALUE, not '%s'", word);
  Define define = {arena_string(arena, word, (size_t)(equals - word)), equals + 1};
  DefineList others = {0};
  for (int i = 0; i < list->count; i++)
    if (strcmp(list->items[i].name, define.name) != 0)
      LIST_PUSH(arena, &others, list->items[i]);
  LIST_PUSH(arena, &others, define);
  *list = others;
  return NULL;
}

bool request_read_number(const char *word, uint64_t *number) {
  char *end = NULL;
  errno = 0;
  *number = strtoull(word, &end, 10);
  return isdigit((unsigned char)*word) && !*end && !errno;
}

static void add_target(Arena *arena, Request *request, const Target *target) {
  for (int i = 0; i < request->targets.count; i++)
    if (request->targets.items[i] == target)
      return;
  request->targets.capacity = 0; // So that the push moves them, away from a copy's.
  LIST_PUSH(arena, &request->targets, target);
}

static const char *set_target(Arena *arena, Request *request, const char *value) {
  TargetList named = {0};
  const char *fault = target_list_read(arena, value, target_find_native, &named);
  for (int i = 0; i < named.count; i++)
    add_target(arena, request, named.items[i].target);
  return fault;
}

static const char *set_kernel(Arena *arena, Request *request, const char *value) {
  (void)arena;
  request->kernel = value;
  return NULL;
}

static const char *set_define(Arena *arena, Request *request, const char *value) {
  return request_assign(arena, &request->defines, value);
}

static const char *set_import_folder(Arena *arena, Request *request, const char *value) {
  if (!*value)
    return "an import folder needs a name; the current one is '.'";
  request->imports.folders.capacity = 0; // So that the push moves them, away from a copy's.
  LIST_PUSH(arena, &request->imports.folders, value);
  return NULL;
}

static const char *set_matrix(Arena *arena, Request *request, const char *value) {
  int index = 0;
  const char *fault = request_choose(arena, "--mma family", value, matrix_family_names + 1,
                                     MATRIX_FAMILY_COUNT - 1, &index);
  request->overrides.matrix = (MatrixFamily)(index + 1);
  return fault;
}

static const char *set_copy(Arena *arena, Request *request, const char *value) {
  int index = 0;
  const char *fault = request_choose(arena, "--copy method", value, copy_method_names + 1,
                                     COPY_METHOD_COUNT - 1, &index);
  request->overrides.copy = (CopyMethod)(index + 1);
  return fault;
}

static const char *set_without(Arena *arena, Request *request, const char *value) {
  int index = 0;
  const char *fault =
      request_choose(arena, "schedule", value, schedule_names, SCHEDULE_COUNT, &index);
  if (!fault)
    request->overrides.without |= 1U << index;
  return fault;
}

static const char *set_shown_pass(Arena *arena, Request *request, const char *name) {
  LIST(const char *) names = {0};
  for (int i = 0; backend_pass_name(i); i++)
    LIST_PUSH(arena, &names, backend_pass_name(i));
  int index = 0;
  const char *fault = request_choose(arena, "pass", name, names.items, names.count, &index);
  if (fault)
    return fault;
  request->artifact = ARTIFACT_LOWERED;
  request->packaging = PACKAGING_NONE;
  request->overrides.shown_pass = backend_pass_name(index);
  request->overrides.joins_plans = true;
  return NULL;
}

static const char *set_emit(Arena *arena, Request *request, const char *value) {
  static const char before_pass[] = "lowered:";
  if (!strncmp(value, before_pass, strlen(before_pass)))
    return set_shown_pass(arena, request, value + strlen(before_pass));
  static const struct {
    const char *name;
    Artifact artifact;
    Packaging packaging;
  } kinds[] = {
      {"ptx", ARTIFACT_PTX, PACKAGING_NONE},   {"json", ARTIFACT_JSON, PACKAGING_NONE},
      {"c", ARTIFACT_PTX, PACKAGING_LAUNCHER}, {"cubin", ARTIFACT_PTX, PACKAGING_CUBIN},
      {"ir", ARTIFACT_IR, PACKAGING_NONE},     {"lowered", ARTIFACT_LOWERED, PACKAGING_NONE},
      {"llvm", ARTIFACT_LLVM, PACKAGING_NONE},
  };
  const char *names[COUNT_OF(kinds)];
  for (int i = 0; i < COUNT_OF(kinds); i++)
    names[i] = kinds[i].name;
  int index = 0;
  const char *fault = request_choose(arena, "--emit kind", value, names, COUNT_OF(names), &index);
  if (fault)
    return fault;
  request->artifact = kinds[index].artifact;
  request->packaging = kinds[index].packaging;
  request->overrides.shown_pass = NULL;
  // Only these two come with the rule that chooses among plans.
  request->overrides.joins_plans =
      request->artifact != ARTIFACT_JSON && request->packaging != PACKAGING_LAUNCHER;
  return NULL;
}

static const char *set_ptx_version(Arena *arena, Request *request, const char *value) {
  if (strlen(value) != 3 || !isdigit((unsigned char)value[0]) || value[1] != '.' ||
      !isdigit((unsigned char)value[2]))
    return arena_format(arena, "--ptx-version takes a version such as 7.8, not '%s'", value);
  request->overrides.ptx_version = 10 * (value[0] - '0') + value[2] - '0';
  if (!is_ptx_version(request->overrides.ptx_version))
    return arena_format(arena, "there is no PTX version %s", value);
  return NULL;
}

static const char *set_plans(Arena *arena, Request *request, const char *value) {
  uint64_t count = 0;
  if (!request_read_number(value, &count) || count < 1 || count > LAUNCHER_MAX_PLANS)
    return arena_format(arena, "--plans takes a number from 1 to %d, not '%s'", LAUNCHER_MAX_PLANS,
                        value);
  request->overrides.plans = (int)count;
  return NULL;
}

static bool read_size(const char *word, int *size) {
  uint64_t number = 0;
  bool is_size = request_read_number(word, &number) && number >= 1 && number <= MAX_DIMENSION;
  *size = (int)number;
  return is_size;
}

static const char *set_sizes(Arena *arena, Request *request, const char *value) {
  const char *equals = strchr(value, '='), *dots = equals ? strstr(equals, "..") : NULL;
  if (!equals || equals == value)
    return arena_format(arena, "--sizes takes NAME=SIZE or NAME=LEAST..MOST, not '%s'", value);
  SizeRange range = {.dimension = arena_string(arena, value, (size_t)(equals - value))};
  const char *least =
      dots ? arena_string(arena, equals + 1, (size_t)(dots - equals - 1)) : equals + 1;
  if (!read_size(least, &range.least) || !read_size(dots ? dots + 2 : least, &range.most) ||
      range.least > range.most)
    return arena_format(arena, "--sizes %s: sizes are from 1 to 2^30, and the lesser comes first",
                        value);
  request->overrides.sizes.capacity = 0; // So that the push moves them, away from a copy's.
  LIST_PUSH(arena, &request->overrides.sizes, range);
  return NULL;
}

static const char *add_view(Arena *arena, Request *request, View view) {
  if (!*view.tensor)
    return "a transposed view needs the name of a tensor";
  request->overrides.views.capacity = 0; // So that the push moves them, away from a copy's.
  LIST_PUSH(arena, &request->overrides.views, view);
  return NULL;
}

static const char *set_transposed(Arena *arena, Request *request, const char *value) {
  return add_view(arena, request, (View){value, .is_optional = false});
}

static const char *set_maybe_transposed(Arena *arena, Request *request, const char *value) {
  return add_view(arena, request, (View){value, .is_optional = true});
}

typedef enum Form { FORM_WORD, FORM_LIST, FORM_COUNT, FORM_SWITCH } Form;

// A word, or each word of a list, goes to `set`. A count is the int at `field`, a switch the bool.
typedef struct Option {
  const char *name;
  Form form;
  const char *(*set)(Arena *arena, Request *request, const char *value);
  size_t field;
} Option;

static const Option table[] = {
    {"target", FORM_WORD, set_target, 0},
    {"emit", FORM_WORD, set_emit, 0},
    {"kernel", FORM_WORD, set_kernel, 0},
    {"define", FORM_WORD, set_define, 0},
    {"import-folder", FORM_WORD, set_import_folder, 0},
    {"import-beside", FORM_SWITCH, NULL, offsetof(Request, imports.reads_beside)},
    {"mma", FORM_WORD, set_matrix, 0},
    {"copy", FORM_WORD, set_copy, 0},
    {"warps", FORM_COUNT, NULL, offsetof(Request, overrides.warps)},
    {"stages", FORM_COUNT, NULL, offsetof(Request, overrides.stages)},
    {"cluster", FORM_COUNT, NULL, offsetof(Request, overrides.cluster)},
    {"without", FORM_LIST, set_without, 0},
    {"plans", FORM_WORD, set_plans, 0},
    {"sizes", FORM_LIST, set_sizes, 0},
    {"transposed", FORM_LIST, set_transposed, 0},
    {"maybe-transposed", FORM_LIST, set_maybe_transposed, 0},
    {"ptx-version", FORM_WORD, set_ptx_version, 0},
    {"assume-aligned", FORM_SWITCH, NULL, offsetof(Request, overrides.assume_aligned)},
    {"line-info", FORM_SWITCH, NULL, offsetof(Request, overrides.has_line_info)},
    {"fallback", FORM_SWITCH, NULL, offsetof(Request, wants_fallbacks)},
};

const char *request_option_name(int index) {
  return index < COUNT_OF(table) ? table[index].name : NULL;
}

static const char *set_list(Arena *arena, Request *request, const Option *option,
                            const char *value) {
  for (;;) {
    size_t length = strcspn(value, ",");
    const char *fault = option->set(arena, request, arena_string(arena, value, length));
    if (fault || !value[length])
      return fault;
    value += length + 1;
  }
}

static const char *set_count(Arena *arena, const char *name, const char *value, int *count) {
  uint64_t number = 0;
  if (!request_read_number(value, &number) || number < 1 || number > INT16_MAX)
    return arena_format(arena, "--%s takes a small positive integer, not '%s'", name, value);
  *count = (int)number;
  return NULL;
}

const char *request_read_switch(Arena *arena, const char *value, bool *is_on) {
  static const char *const words[] = {"false", "true"};
  int index = 1;
  const char *fault =
      value ? request_choose(arena, "switch value", value, words, COUNT_OF(words), &index) : NULL;
  if (!fault)
    *is_on = index == 1;
  return fault;
}

static const char *set_option(Arena *arena, Request *request, const Option *option,
                              const char *value) {
  void *field = (char *)request + option->field;
  if (option->form == FORM_SWITCH)
    return request_read_switch(arena, value, field);
  if (!value)
    return arena_format(arena, "the option '%s' needs a value", option->name);
  if (option->form == FORM_COUNT)
    return set_count(arena, option->name, value, field);
  if (option->form == FORM_LIST)
    return set_list(arena, request, option, value);
  return option->set(arena, request, arena_format(arena, "%s", value));
}

const char *request_set(Arena *arena, Request *request, const char *name, const char *value) {
  const char *names[COUNT_OF(table)];
  for (int i = 0; i < COUNT_OF(table); i++)
    names[i] = table[i].name;
  int index = 0;
  const char *fault = request_choose(arena, "option", name, names, COUNT_OF(names), &index);
  if (fault)
    return fault;
  Request changed = *request; // So that a fault leaves the request as it was.
  fault = set_option(arena, &changed, &table[index], value);
  if (!fault)
    *request = changed;
  return fault;
}
