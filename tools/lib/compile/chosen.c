// Picks the kernels that --kernel names, and checks that the names in other options mean something.
#include "tools/lib/compile/chosen.h"

#include <string.h>

typedef LIST(const char *) Names;

static bool names_contain(const Names *names, const char *name) {
  for (int i = 0; i < names->count; i++)
    if (!strcmp(names->items[i], name))
      return true;
  return false;
}

// "did you mean ...", or else all that there is to choose from.
static const char *advice(Arena *arena, const char *name, const Names *names) {
  const char *nearest = text_nearest(name, names->items, names->count);
  if (nearest)
    return arena_format(arena, "did you mean '%s'?", nearest);
  Text text = {.arena = arena};
  text_append(&text, names->count ? "choose from" : "there is none");
  for (int i = 0; i < names->count; i++)
    text_format(&text, "%s %s", i ? "," : "", names->items[i]);
  return text_string(&text);
}

static Defines defines_of(const Request *request) {
  return (Defines){request->defines.items, request->defines.count};
}

static bool find_kernels(Diagnostics *diagnostics, const Request *request, const Program *program,
                         ChosenKernels *chosen) {
  Arena *arena = diagnostics->arena;
  Names names = {0};
  for (int i = 0; i < frontend_kernel_count(program); i++) {
    LIST_PUSH(arena, &names, frontend_kernel_name(program, i));
    if (!request->kernel || !strcmp(request->kernel, names.items[i]))
      LIST_PUSH(arena, chosen, (ChosenKernel){program, i, defines_of(request)});
  }
  if (!names.count)
    diagnose(diagnostics, SEVERITY_ERROR, (Location){0}, "there is no kernel here");
  else if (!chosen->count)
    diagnose(diagnostics, SEVERITY_ERROR, (Location){0}, "no kernel is named '%s'; %s",
             request->kernel, advice(arena, request->kernel, &names));
  return chosen->count > 0;
}

static bool check_defines(Diagnostics *diagnostics, Defines defines, const ChosenKernels *chosen) {
  Arena *arena = diagnostics->arena;
  Names known = {0};
  for (int i = 0; i < chosen->count; i++) {
    int count = 0;
    const char **names =
        frontend_definable_names(arena, chosen->items[i].program, chosen->items[i].index, &count);
    for (int j = 0; j < count; j++)
      if (!names_contain(&known, names[j]))
        LIST_PUSH(arena, &known, names[j]);
  }
  for (int i = 0; i < defines.count; i++) {
    const char *name = defines.items[i].name;
    if (names_contain(&known, name) || !strcmp(name, FRONTEND_NO_DEBUG))
      continue;
    if (frontend_is_file_constant(chosen->items[0].program, name))
      diagnose(diagnostics, SEVERITY_ERROR, (Location){0},
               "-D %s: a file's constant cannot be set; make it the default of a kernel's, as in "
               "`kernel k<%s = %s>`",
               name, name, name);
    else
      diagnose(diagnostics, SEVERITY_ERROR, (Location){0},
               "-D %s: no constant or dimension has that name; %s", name,
               advice(arena, name, &known));
  }
  return !diagnostics->error_count;
}

typedef NameList NameLister(Arena *arena, const Program *program, int kernel);

// In any of the source's kernels, so that one command line serves for each of them.
static void check_name(Diagnostics *diagnostics, const Program *program, NameLister *list_names,
                       const char *name, const char *complaint) {
  Names known = {0};
  for (int i = 0; i < frontend_kernel_count(program); i++) {
    NameList names = list_names(diagnostics->arena, program, i);
    for (int j = 0; j < names.count; j++)
      if (!names_contain(&known, names.items[j]))
        LIST_PUSH(diagnostics->arena, &known, names.items[j]);
  }
  if (!names_contain(&known, name))
    diagnose(diagnostics, SEVERITY_ERROR, (Location){0}, "%s '%s'; %s", complaint, name,
             advice(diagnostics->arena, name, &known));
}

static bool check_sizes_and_views(Diagnostics *diagnostics, const BackendOptions *options,
                                  const Program *program) {
  for (int i = 0; i < options->sizes.count; i++)
    check_name(diagnostics, program, frontend_dimension_names, options->sizes.items[i].dimension,
               "--sizes: no dimension is named");
  for (int i = 0; i < options->views.count; i++)
    check_name(diagnostics, program, frontend_parameter_names, options->views.items[i].tensor,
               "no tensor that could be transposed is named");
  return !diagnostics->error_count;
}

bool choose_kernels(Diagnostics *diagnostics, const Request *request, const Program *program,
                    ChosenKernels *chosen) {
  return find_kernels(diagnostics, request, program, chosen) &&
         check_defines(diagnostics, defines_of(request), chosen) &&
         check_sizes_and_views(diagnostics, &request->overrides, program);
}
