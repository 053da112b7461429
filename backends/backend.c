// Emits the plans that planning.c has made.
#include "backends/backend.h"

#include "backends/llvm/listing.h"
#include "backends/llvm/module.h"
#include "backends/llvm/release.h"
#include "backends/lower/dump.h"
#include "backends/lower/lower.h"

#include <ctype.h>
#include <string.h>

// Whether PTX names one of the entry's parameters so.
static bool names_parameter(const char *name, const Entry *entry) {
  static const char infix[] = "_param_";
  size_t length = strlen(entry->name);
  return !strncmp(name, entry->name, length) && !strncmp(name + length, infix, strlen(infix)) &&
         isdigit((unsigned char)name[length + strlen(infix)]);
}

static bool any_debugs(Lowering *const *lowerings, int count) {
  for (int i = 0; i < count; i++)
    if (lowering_has(lowerings[i], OP_PRINT) || lowering_has(lowerings[i], OP_ASSERT))
      return true;
  return false;
}

// Only the first entry's name and the general one's are promised, so a middle one gives way.
static void yield_name(Lowering *middle, Lowering *const *lowerings, int count) {
  for (int i = 0; i < count; i++)
    if (!strcmp(middle->entry.name, lowerings[i]->kernel->name)) {
      middle->entry.name = arena_format(middle->arena, "%s_", middle->entry.name);
      i = -1;
    }
}

static bool check_entry_names(Lowering *const *lowerings, int count, Diagnostics *diagnostics) {
  for (int i = 0; i < count; i++)
    if (lowerings[i]->choices.aligned == ALIGNED_STREAMS)
      yield_name(lowerings[i], lowerings, count);
  int errors = diagnostics->error_count;
  for (int i = 0; i < count; i++) {
    const Kernel *kernel = lowerings[i]->kernel;
    const char *name = lowerings[i]->entry.name;
    if (!strcmp(name, "vprintf") && any_debugs(lowerings, count))
      diagnose(diagnostics, SEVERITY_ERROR, kernel->location,
               "`print` and `assert` need the name `vprintf` in PTX; rename the kernel");
    for (int j = 0; j < count; j++)
      if ((j < i && !strcmp(name, lowerings[j]->entry.name)) ||
          names_parameter(name, &lowerings[j]->entry))
        diagnose(diagnostics, SEVERITY_ERROR, kernel->location,
                 "kernels `%s` and `%s` both need the name `%s` in PTX; rename one of them",
                 lowerings[j]->kernel->name, kernel->name, name);
  }
  return diagnostics->error_count == errors;
}

static const char *print_lowered(Arena *arena, PlannedKernel *const *kernels, int count) {
  Text text = {.arena = arena};
  for (int i = 0; i < count; i++)
    for (int j = 0; j < kernels[i]->lowerings.count; j++)
      dump_entry(&text, kernels[i]->launch.kernel, kernels[i]->lowerings.items[j]);
  return text_string(&text);
}

const char *backend_emit(Arena *arena, PlannedKernel *const *kernels, int kernel_count,
                         const BackendOptions *options, BackendOutput output, int *ptx_version,
                         Diagnostics *diagnostics) {
  if (output == BACKEND_LOWERED)
    return print_lowered(arena, kernels, kernel_count);
  LIST(Lowering *) all = {0};
  for (int i = 0; i < kernel_count; i++)
    for (int j = 0; j < kernels[i]->lowerings.count; j++)
      LIST_PUSH(arena, &all, kernels[i]->lowerings.items[j]);

  if (!check_entry_names(all.items, all.count, diagnostics))
    return NULL;
  Platform platform = {options->target, 0};
  const char *text = llvm_compile(arena, options->target, all.items, all.count, output,
                                  &platform.ptx_version, diagnostics);
  if (!text || output != BACKEND_PTX)
    return text;
  *ptx_version = platform.ptx_version = larger(platform.ptx_version, options->ptx_version);
  return listing_finish(arena, all.items, all.count, platform, text);
}

const char *backend_pass_name(int index) {
  Passes passes = all_passes();
  return index < passes.count ? passes.items[index].name : NULL;
}

const char *backend_llvm_version(void) {
  return llvm_version();
}
