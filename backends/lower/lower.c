// Runs lists of passes.
#include "backends/lower/lower.h"

#include <string.h>

static Properties properties_after(const Pass *pass, Properties before) {
  return (before & ~pass->ends) | pass->gives;
}

Passes passes_through(const char *name) {
  Passes passes = all_passes();
  while (strcmp(passes.items[passes.count - 1].name, name) != 0)
    passes.count--;
  return passes;
}

Passes passes_after(const char *name) {
  Passes passes = all_passes();
  for (int skipped = passes_through(name).count; skipped > 0; skipped--) {
    passes.before = properties_after(passes.items, passes.before);
    passes.items++;
    passes.count--;
  }
  return passes;
}

const char *check_pass_order(Arena *arena, Passes passes) {
  Properties held = passes.before;
  for (int i = 0; i < passes.count; i++) {
    const Pass *pass = &passes.items[i];
    Properties missing = pass->needs & ~held;
    if (missing)
      return arena_format(arena, "the pass `%s` needs that %s", pass->name,
                          property_meaning(missing));
    held = properties_after(pass, held);
  }
  return NULL;
}

static void run_pass(Lowering *lowering, const Pass *pass) {
  lowering->pass = pass->name;
  pass->run(lowering);
  lowering->pass = NULL;
}

void run_passes(Lowering *lowering, Passes passes) {
  for (int i = 0; i < passes.count; i++)
    run_pass(lowering, &passes.items[i]);
}

const char *run_and_verify(Lowering *lowering, Passes passes) {
  const char *fault = check_pass_order(lowering->arena, passes);
  if (fault)
    return fault;
  Properties held = passes.before;
  for (int i = 0; i < passes.count; i++) {
    const Pass *pass = &passes.items[i];
    run_pass(lowering, pass);
    held = properties_after(pass, held);
    if (lowering->options->verifies_passes || i == passes.count - 1)
      fault = verify_lowering(lowering, held);
    if (fault)
      return arena_format(lowering->arena, "after the pass `%s`, %s", pass->name, fault);
  }
  return NULL;
}

Lowering *lower(Arena *arena, const Kernel *checked, const BackendOptions *options,
                Choices choices) {
  Lowering *lowering = lowering_new(kernel_copy(arena, checked), options, choices, NULL);
  run_passes(lowering, passes_through("entry"));
  return lowering;
}
