// Checks a lowered entry against what its target has: features, memory, registers and names.
#include "backends/plan/limits.h"

#include "backends/lower/lower.h"
#include "backends/plan/overrides.h"
#include "ir/print.h"

#include <string.h>

enum { MOST_SPILL_FACTOR = 8, LARGEST_ALIGNMENT = 64 };

static int kibibytes(int bytes) {
  return round_up(bytes, 1024) / 1024;
}

static void suggest_fewer_stages(const Lowering *lowering, const Kernel *checked, Text *out) {
  Choices choices = lowering->choices;
  for (choices.stages--; choices.stages > 0; choices.stages--) {
    int bytes = lower(lowering->arena, checked, lowering->options, choices)->entry.shared_bytes;
    if (bytes <= shared_room(lowering->platform.target)) {
      text_format(out, "use --stages %d, which needs %d KiB, or ", choices.stages,
                  kibibytes(bytes));
      return;
    }
  }
}

static void suggest_smaller_tiles(const Lowering *lowering, Text *out) {
  const Buffer *largest = lowering->buffers.items[0];
  for (int i = 0; i < lowering->buffers.count; i++)
    if (buffer_bytes(lowering->buffers.items[i]) > buffer_bytes(largest))
      largest = lowering->buffers.items[i];
  text_format(out, "make the tiles smaller (the largest there is %s) or `auto`",
              ir_type_name(out->arena, largest->type));
}

static void suggest_larger_target(int shared_bytes, Text *out) {
  for (int i = 0; i < TARGET_COUNT; i++)
    if (shared_room(&targets[i]) >= shared_bytes) {
      text_format(out, "; %s has enough", targets[i].name);
      return;
    }
}

static bool check_shared(const Lowering *lowering, const Kernel *checked,
                         Diagnostics *diagnostics) {
  const Target *target = lowering->platform.target;
  if (lowering->entry.shared_bytes <= shared_room(target))
    return true;
  Text way_out = {.arena = lowering->arena};
  suggest_fewer_stages(lowering, checked, &way_out);
  suggest_smaller_tiles(lowering, &way_out);
  suggest_larger_target(lowering->entry.shared_bytes, &way_out);
  diagnose_with_advice(diagnostics, SEVERITY_ERROR, checked->location, text_string(&way_out),
                       "`%s` needs %d KiB of shared memory, but a block of %s has at most %d KiB",
                       checked->name, kibibytes(lowering->entry.shared_bytes), target->name,
                       kibibytes(shared_room(target)));
  return false;
}

static bool check_registers(const Lowering *lowering, Diagnostics *diagnostics) {
  const Estimate *estimate = &lowering->estimate;
  if (estimate->registers <= estimate->register_limit)
    return true;
  bool is_hopeless =
      estimate->registers > MOST_SPILL_FACTOR * lowering->platform.target->registers_per_thread;
  if (!is_hopeless && lowering->choices.aligned == ALIGNED_NONE)
    return true;
  int excess = 2 * (int)bits_highest(estimate->registers / estimate->register_limit);
  diagnose_with_advice(diagnostics, is_hopeless ? SEVERITY_ERROR : SEVERITY_WARNING,
                       lowering->kernel->location,
                       arena_format(lowering->arena, "tiles 1/%d the size would fit", excess),
                       "`%s` needs about %d registers a thread, but %d warps on %s have %d each%s",
                       lowering->kernel->name, estimate->registers, lowering->choices.warps,
                       lowering->platform.target->name, estimate->register_limit,
                       is_hopeless ? "" : ", so it may spill");
  return !is_hopeless;
}

static bool require_feature(const Target *target, Feature feature, const char *what,
                            Location location, Diagnostics *diagnostics) {
  if (!target_has(target, feature))
    diagnose(diagnostics, SEVERITY_ERROR, location, "%s has no %s; the first target that has is %s",
             target->name, what, target_first_with(feature)->name);
  return target_has(target, feature);
}

static bool check_features(const Lowering *lowering, Diagnostics *diagnostics) {
  const Target *target = lowering->platform.target;
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_ATOMIC &&
        !require_feature(target, FEATURE_GLOBAL_ATOMICS, "atomics", op->location, diagnostics))
      return false;
    if (op->code == OP_ATOMIC && element_is_wide(stored_value(op)->type.element) &&
        !require_feature(target, instructions[PTX_ATOMIC_WIDE].feature, "atomics of 64 bits",
                         op->location, diagnostics))
      return false;
    if (op_is(op, DEBUGS) && !target_has(target, FEATURE_SYSTEM_CALLS)) {
      diagnose_with_advice(diagnostics, SEVERITY_ERROR, op->location, "-D NDEBUG=1 leaves it out",
                           "%s has no `%s`; the first target that has is %s", target->name,
                           opcode_info[op->code].name,
                           target_first_with(FEATURE_SYSTEM_CALLS)->name);
      return false;
    }
    for (int i = 0; i < op->results.count; i++)
      if (op->results.items[i]->type.element == ELEMENT_F64 &&
          !require_feature(target, FEATURE_F64, "f64", op->location, diagnostics))
        return false;
  }
  return true;
}

static int argument_bytes(const Kernel *kernel, const EntryArgument *argument) {
  static const int sizes[] = {[LAUNCHER_ARGUMENT_ADDRESS] = 8,
                              [LAUNCHER_ARGUMENT_STRIDE] = 8,
                              [LAUNCHER_ARGUMENT_DIMENSION] = 4,
                              [LAUNCHER_ARGUMENT_TENSOR_MAP] = 128};
  if (argument->kind == LAUNCHER_ARGUMENT_SCALAR)
    return element_info[kernel->parameters.items[argument->index].element].bytes;
  return sizes[argument->kind];
}

static bool check_parameters(const Lowering *lowering, Diagnostics *diagnostics) {
  const Kernel *kernel = lowering->kernel;
  const Target *target = lowering->platform.target;
  int bytes = 0;
  for (int i = 0; i < lowering->entry.arguments.count; i++) {
    int size = argument_bytes(kernel, &lowering->entry.arguments.items[i]);
    bytes = round_up(bytes, smaller(size, LARGEST_ALIGNMENT)) + size;
  }
  if (bytes > target->parameter_bytes)
    diagnose_with_advice(diagnostics, SEVERITY_ERROR, kernel->location,
                         "pass fewer tensors, or fix dimensions with -D",
                         "`%s` needs %d bytes of parameters, but a kernel of %s has at most %d",
                         kernel->name, bytes, target->name, target->parameter_bytes);
  return bytes <= target->parameter_bytes;
}

// An entry has its kernel's name. ptxas 12.9 and 13.0 reject these, and LLVM drops some with `__`.
static bool check_name(const Kernel *kernel, Diagnostics *diagnostics) {
  static const char *const taken[] = {"_", "WARP_SZ", "function_name", "inlined_at", "A7"};
  bool is_taken = !strncmp(kernel->name, "__", 2);
  for (int i = 0; i < COUNT_OF(taken); i++)
    is_taken |= !strcmp(kernel->name, taken[i]);
  if (is_taken)
    diagnose(diagnostics, SEVERITY_ERROR, kernel->location,
             "PTX's tools keep the name `%s` for themselves; rename the kernel", kernel->name);
  return !is_taken;
}

static bool check_barriers(const Lowering *lowering, Diagnostics *diagnostics) {
  if (lowering->barrier_count <= BARRIERS_PER_BLOCK)
    return true;
  diagnose(diagnostics, SEVERITY_ERROR, lowering->kernel->location,
           "`%s` needs %d named barriers, but a block has %d", lowering->kernel->name,
           lowering->barrier_count, BARRIERS_PER_BLOCK);
  return false;
}

bool check_limits(const Lowering *lowering, const Kernel *checked, Diagnostics *diagnostics) {
  return check_name(checked, diagnostics) && check_features(lowering, diagnostics) &&
         check_parameters(lowering, diagnostics) && check_shared(lowering, checked, diagnostics) &&
         check_overrides(lowering, diagnostics) && check_barriers(lowering, diagnostics) &&
         check_registers(lowering, diagnostics);
}
