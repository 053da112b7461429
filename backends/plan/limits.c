#include "backends/plan/limits.h"

#include "backends/common/product.h"
#include "backends/lower/lower.h"
#include "ir/print.h"
#include "isa/targets/releases.h"

#include <string.h>

enum { MOST_STAGES = 16, LARGEST_CLUSTER = 8, MOST_SPILL_FACTOR = 8 };

#define REFUSE(...) diagnose(diagnostics, SEVERITY_ERROR, (Location){0}, __VA_ARGS__)

static bool has_family(Platform platform, MatrixFamily family, const MatrixInstruction **oldest) {
  for (int i = 0; i < matrix_instruction_count; i++)
    if (matrix_instructions[i].family == family) {
      *oldest = &matrix_instructions[i];
      if (instruction_is_legal(&(*oldest)->base, platform))
        return true;
    }
  return false;
}

static void check_matrix(Platform platform, MatrixFamily family, Diagnostics *diagnostics) {
  const MatrixInstruction *oldest = NULL, *other = NULL;
  if (!family || has_family(platform, family, &oldest))
    return;
  MatrixFamily best = MATRIX_FAMILY_COUNT - 1;
  while (!has_family(platform, best, &other))
    best--;
  REFUSE("--mma %s %s; use --mma %s, or leave the choice open", matrix_family_names[family],
         objection_text(diagnostics->arena, instruction_objection(&oldest->base, platform)),
         matrix_family_names[best]);
}

static void check_copy(Platform platform, CopyMethod method, Diagnostics *diagnostics) {
  CopyMethod best = method;
  while (best > COPY_SYNC &&
         !instruction_is_legal(&instructions[copy_instructions[best].code], platform))
    best--;
  if (best != method)
    REFUSE("--copy %s %s; use --copy %s, or leave the choice open", copy_method_names[method],
           objection_text(
               diagnostics->arena,
               instruction_objection(&instructions[copy_instructions[method].code], platform)),
           copy_method_names[best]);
}

static void check_version(const Target *target, int version, Diagnostics *diagnostics) {
  if (version && !is_ptx_version(version))
    REFUSE(
        "--ptx-version %d.%d is not a release of PTX; leave it out to get the lowest that serves",
        version / 10, version % 10);
  else if (version && version < LEAST_PTX_VERSION && version >= target->ptx_version)
    REFUSE("--ptx-version %d.%d has no 64-bit addresses; use %d.%d or later", version / 10,
           version % 10, LEAST_PTX_VERSION / 10, LEAST_PTX_VERSION % 10);
  else if (version && version < target->ptx_version)
    REFUSE("--ptx-version %d.%d is older than %s, which needs PTX %d.%d or later", version / 10,
           version % 10, target->name, target->ptx_version / 10, target->ptx_version % 10);
}

bool check_options(const BackendOptions *options, Diagnostics *diagnostics) {
  const Target *target = options->target;
  Platform platform = {target, options->ptx_version};
  int errors = diagnostics->error_count, most_warps = target->threads_per_block / WARP_SIZE;
  check_version(target, options->ptx_version, diagnostics);
  if (diagnostics->error_count > errors)
    return false;
  check_matrix(platform, options->matrix, diagnostics);
  check_copy(platform, options->copy, diagnostics);
  if (options->warps < 0 || options->warps > most_warps || options->warps & (options->warps - 1))
    REFUSE("--warps %d: tiles divide among a power of two of warps, and a block of %s has at most "
           "%d; use --warps %d",
           options->warps, target->name, most_warps,
           (int)bits_highest(smaller(larger(options->warps, 1), most_warps)));
  if (options->stages < 0 || options->stages > MOST_STAGES)
    REFUSE("--stages %d: a ring has from 1 to %d stages", options->stages, MOST_STAGES);
  if (options->cluster > 1 && !target_has(target, FEATURE_CLUSTERS))
    REFUSE("--cluster %d needs %s or later, not %s; use --cluster 1", options->cluster,
           target_first_with(FEATURE_CLUSTERS)->name, target->name);
  else if (options->cluster > LARGEST_CLUSTER || options->cluster & (options->cluster - 1))
    REFUSE("--cluster %d: a cluster has 1, 2, 4 or %d blocks", options->cluster, LARGEST_CLUSTER);
  return diagnostics->error_count == errors;
}

const Op *lowering_unmet_override(const Lowering *lowering) {
  const BackendOptions *options = lowering->options;
  const Op *dot = NULL, *copy = NULL;
  bool matrix_is_met = !options->matrix, copy_is_met = !options->copy;
  if (!lowering->choices.is_aligned || (matrix_is_met && copy_is_met))
    return NULL;
  WALK_OPS(op, lowering->kernel->top) {
    dot = !dot && op_product(op) ? op : dot;
    copy = !copy && op->code == OP_COPY ? op : copy;
    matrix_is_met |= op_product(op) && op_product(op)->instruction->family == options->matrix;
    copy_is_met |= op->code == OP_COPY && ring_copy_method(op_ring(op)) == options->copy;
  }
  return dot && !matrix_is_met ? dot : copy_is_met ? NULL : copy;
}

static const char *matrix_refusal(const Lowering *lowering, const Op *dot) {
  MatrixQuery query = dot->dot.product->query;
  const char *reason = arena_format(lowering->arena, "takes no %s operands on %s",
                                    element_info[query.operand].name, query.platform.target->name);
  for (int i = 0; i < matrix_instruction_count; i++) {
    const MatrixInstruction *row = &matrix_instructions[i];
    if (row->family == lowering->options->matrix && matrix_takes(row, &query))
      reason = objection_text(lowering->arena, matrix_objection(row, &query));
  }
  return reason;
}

// Why a copy did not take the method of `--copy`, as selection remarked.
static Reason copy_refusal(const Lowering *lowering, const Op *copy) {
  for (int i = 0; i < lowering->remarks->count; i++) {
    const Remark *remark = &lowering->remarks->items[i];
    const Subject *subject = &remark->subject;
    if (subject->kind == SUBJECT_COPY_METHOD && subject->copy.buffer == op_buffer(copy) &&
        subject->copy.method == lowering->options->copy)
      return remark->reason;
  }
  return (Reason){.kind = REASON_NONE};
}

static bool check_overrides(const Lowering *lowering, Diagnostics *diagnostics) {
  const BackendOptions *options = lowering->options;
  const Op *op = lowering_unmet_override(lowering);
  if (op && op_product(op))
    diagnose(diagnostics, SEVERITY_ERROR, op->location,
             "--mma %s cannot serve this dot: it %s; use --mma %s, or leave the choice open",
             matrix_family_names[options->matrix], matrix_refusal(lowering, op),
             matrix_family_names[op_product(op)->instruction->family]);
  else if (op)
    diagnose(diagnostics, SEVERITY_ERROR, op->location,
             "--copy %s cannot serve this load: it %s; leave the choice open",
             copy_method_names[options->copy],
             reason_text(lowering->arena, copy_refusal(lowering, op)));
  else if (lowering->choices.is_aligned && options->cluster > lowering->entry.cluster)
    diagnose(diagnostics, SEVERITY_ERROR, lowering->kernel->location,
             "--cluster %d needs a persistent grid, and a tile of at least %d rows that TMA loads "
             "in a loop and neighbouring grid points share; use --cluster 1",
             options->cluster, 8 * options->cluster);
  else
    return true;
  return false;
}

static int kibibytes(int bytes) {
  return round_up(bytes, 1024) / 1024;
}

static void suggest_less_shared(const Lowering *lowering, const Kernel *checked, Text *out) {
  const Target *target = lowering->platform.target;
  Choices choices = lowering->choices;
  int bytes = lowering->entry.shared_bytes;
  while (bytes > shared_room(target) && --choices.stages > 0)
    bytes = lower(lowering->arena, checked, lowering->options, choices)->entry.shared_bytes;
  if (choices.stages)
    text_format(out, "use --stages %d, which needs %d KiB, or ", choices.stages, kibibytes(bytes));
  const Buffer *largest = lowering->buffers.items[0];
  for (int i = 0; i < lowering->buffers.count; i++)
    if (buffer_bytes(lowering->buffers.items[i]) > buffer_bytes(largest))
      largest = lowering->buffers.items[i];
  text_format(out, "make the tiles smaller (the largest there is %s) or `auto`",
              ir_type_name(out->arena, largest->type));
  for (int i = 0; i < TARGET_COUNT; i++)
    if (shared_room(&targets[i]) >= lowering->entry.shared_bytes) {
      text_format(out, "; %s has enough", targets[i].name);
      break;
    }
}

static bool check_shared(const Lowering *lowering, const Kernel *checked,
                         Diagnostics *diagnostics) {
  const Target *target = lowering->platform.target;
  if (lowering->entry.shared_bytes <= shared_room(target))
    return true;
  Text way_out = {.arena = lowering->arena};
  suggest_less_shared(lowering, checked, &way_out);
  diagnose(diagnostics, SEVERITY_ERROR, checked->location,
           "`%s` needs %d KiB of shared memory, but a block of %s has at most %d KiB; %s",
           checked->name, kibibytes(lowering->entry.shared_bytes), target->name,
           kibibytes(shared_room(target)), text_string(&way_out));
  return false;
}

static bool check_registers(const Lowering *lowering, Diagnostics *diagnostics) {
  const Estimate *estimate = &lowering->estimate;
  if (estimate->registers <= estimate->register_limit)
    return true;
  bool is_hopeless =
      estimate->registers > MOST_SPILL_FACTOR * lowering->platform.target->registers_per_thread;
  if (is_hopeless || lowering->choices.is_aligned)
    diagnose(diagnostics, is_hopeless ? SEVERITY_ERROR : SEVERITY_WARNING,
             lowering->kernel->location,
             "`%s` needs about %d registers a thread, but %d warps on %s have %d each%s; tiles "
             "1/%d the size would fit",
             lowering->kernel->name, estimate->registers, lowering->choices.warps,
             lowering->platform.target->name, estimate->register_limit,
             is_hopeless ? "" : ", so it may spill",
             2 * (int)bits_highest(estimate->registers / estimate->register_limit));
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
    if (op->code == OP_ATOMIC_ADD &&
        !require_feature(target, FEATURE_GLOBAL_ATOMICS, "atomics", op->location, diagnostics))
      return false;
    for (int i = 0; i < op->results.count; i++)
      if (op->results.items[i]->type.element == ELEMENT_F64 &&
          !require_feature(target, FEATURE_F64, "f64", op->location, diagnostics))
        return false;
  }
  return true;
}

static bool check_parameters(const Lowering *lowering, Diagnostics *diagnostics) {
  static const int sizes[] = {[LAUNCHER_ARGUMENT_ADDRESS] = 8,
                              [LAUNCHER_ARGUMENT_STRIDE] = 8,
                              [LAUNCHER_ARGUMENT_DIMENSION] = 4,
                              [LAUNCHER_ARGUMENT_TENSOR_MAP] = 128};
  const Kernel *kernel = lowering->kernel;
  const Target *target = lowering->platform.target;
  int bytes = 0;
  for (int i = 0; i < lowering->entry.arguments.count; i++) {
    const EntryArgument *argument = &lowering->entry.arguments.items[i];
    int size = argument->kind == LAUNCHER_ARGUMENT_SCALAR
                   ? element_info[kernel->parameters.items[argument->index].element].bytes
                   : sizes[argument->kind];
    bytes = round_up(bytes, smaller(size, 64)) + size;
  }
  if (bytes > target->parameter_bytes)
    diagnose(diagnostics, SEVERITY_ERROR, kernel->location,
             "`%s` needs %d bytes of parameters, but a kernel of %s has at most %d; pass fewer "
             "tensors, or fix dimensions with -D",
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
