// Checks the user's overrides against the target, and then against what lowering made of them.
#include "backends/plan/overrides.h"

#include "backends/common/product.h"
#include "backends/schedule/schedule.h"
#include "isa/targets/releases.h"

enum { MOST_STAGES = 16 };

// ---- Against the target

#define REFUSE(...) diagnose(diagnostics, SEVERITY_ERROR, (Location){0}, __VA_ARGS__)

static bool has_family(Platform platform, MatrixFamily family) {
  for (int i = 0; i < matrix_instruction_count; i++) {
    const MatrixInstruction *row = &matrix_instructions[i];
    if (row->family == family && instruction_is_legal(&row->base, platform))
      return true;
  }
  return false;
}

// The table has each family's newest rows first.
static const MatrixInstruction *oldest_row(MatrixFamily family) {
  const MatrixInstruction *row = &matrix_instructions[matrix_instruction_count - 1];
  while (row->family != family)
    row--;
  return row;
}

static void check_matrix(Platform platform, MatrixFamily family, Diagnostics *diagnostics) {
  if (family == MATRIX_ANY || has_family(platform, family))
    return;
  MatrixFamily best = MATRIX_FAMILY_COUNT - 1;
  while (!has_family(platform, best))
    best--;
  Objection objection = instruction_objection(&oldest_row(family)->base, platform);
  REFUSE("--mma %s %s; use --mma %s, or leave the choice open", matrix_family_names[family],
         objection_text(diagnostics->arena, objection), matrix_family_names[best]);
}

static void check_copy(Platform platform, CopyMethod method, Diagnostics *diagnostics) {
  CopyMethod best = method;
  while (best > COPY_SYNC && !platform_has(platform, copy_instructions[best].code))
    best--;
  if (best == method)
    return;
  Objection objection =
      instruction_objection(&instructions[copy_instructions[method].code], platform);
  REFUSE("--copy %s %s; use --copy %s, or leave the choice open", copy_method_names[method],
         objection_text(diagnostics->arena, objection), copy_method_names[best]);
}

static bool check_version(const Target *target, int version, Diagnostics *diagnostics) {
  if (!version)
    return true;
  Arena *arena = diagnostics->arena;
  const char *given = version_text(arena, version);
  if (!is_ptx_version(version))
    REFUSE("--ptx-version %s is not a release of PTX; leave it out to get the lowest that serves",
           given);
  else if (version < target->ptx_version)
    REFUSE("--ptx-version %s is older than %s, which needs PTX %s or later", given, target->name,
           version_text(arena, target->ptx_version));
  else if (version < LEAST_PTX_VERSION)
    REFUSE("--ptx-version %s has no 64-bit addresses; use %s or later", given,
           version_text(arena, LEAST_PTX_VERSION));
  else
    return true;
  return false;
}

static bool is_zero_or_power_of_two(int number) {
  return number >= 0 && bits_count((uint32_t)number) <= 1;
}

static void check_warps(const Target *target, int warps, Diagnostics *diagnostics) {
  int most = target->threads_per_block / WARP_SIZE;
  if (warps < 0 || warps > most)
    REFUSE("--warps %d: a block of %s has at most %d; use --warps %d", warps, target->name, most,
           (int)bits_highest(smaller(larger(warps, 1), most)));
}

static void check_stages(int stages, Diagnostics *diagnostics) {
  if (stages < 0 || stages > MOST_STAGES)
    REFUSE("--stages %d: a ring has from 1 to %d stages", stages, MOST_STAGES);
}

static void check_cluster(const Target *target, int blocks, Diagnostics *diagnostics) {
  if (blocks > 1 && !target_has(target, FEATURE_CLUSTERS))
    REFUSE("--cluster %d needs %s or later, not %s; use --cluster 1", blocks,
           target_first_with(FEATURE_CLUSTERS)->name, target->name);
  else if (blocks > PORTABLE_CLUSTER || !is_zero_or_power_of_two(blocks))
    REFUSE("--cluster %d: a cluster has 1, 2, 4 or %d blocks", blocks, PORTABLE_CLUSTER);
}

bool check_options(const BackendOptions *options, Diagnostics *diagnostics) {
  if (!check_version(options->target, options->ptx_version, diagnostics))
    return false;
  int errors_before = diagnostics->error_count;
  Platform platform = {options->target, options->ptx_version};
  check_matrix(platform, options->matrix, diagnostics);
  check_copy(platform, options->copy, diagnostics);
  check_warps(options->target, options->warps, diagnostics);
  check_stages(options->stages, diagnostics);
  check_cluster(options->target, options->cluster, diagnostics);
  return diagnostics->error_count == errors_before;
}

// ---- Against a lowered entry

// The first dot, unless some dot takes the family of `--mma`.
static const Op *find_unmet_dot(const Lowering *lowering) {
  if (lowering->options->matrix == MATRIX_ANY)
    return NULL;
  const Op *first = NULL;
  WALK_OPS(op, lowering->kernel->top) {
    if (!op_product(op))
      continue;
    if (op_product(op)->instruction->family == lowering->options->matrix)
      return NULL;
    if (!first)
      first = op;
  }
  return first;
}

// The first copy, unless some copy takes the method of `--copy`.
static const Op *find_unmet_copy(const Lowering *lowering) {
  if (lowering->options->copy == COPY_ANY)
    return NULL;
  const Op *first = NULL;
  WALK_OPS(op, lowering->kernel->top) {
    if (!filled_buffer(op))
      continue;
    if (ring_copy_method(filled_buffer(op)->ring) == lowering->options->copy)
      return NULL;
    if (!first)
      first = op;
  }
  return first;
}

// Warps that come in several strips need a tile with as many, or they only repeat each other's
// work.
static bool has_idle_strips(const Lowering *lowering) {
  if (strip_count(lowering->choices.warps) == 1)
    return false;
  WALK_OPS(op, lowering->kernel->top) {
    const Layout *layout = op->results.count ? op_result(op)->layout : NULL;
    if (layout && layout->strips & ~layout->registers)
      return false;
  }
  return true;
}

bool lowering_misses_override(const Lowering *lowering) {
  return lowering->choices.aligned == ALIGNED_ALL &&
         (find_unmet_dot(lowering) || find_unmet_copy(lowering) || has_idle_strips(lowering));
}

// Why a dot did not take the family of `--mma`: the objection to its oldest row for such types.
static const char *matrix_refusal(const Lowering *lowering, const Op *dot) {
  const MatrixQuery *query = &op_product(dot)->query;
  for (int i = matrix_instruction_count - 1; i >= 0; i--) {
    const MatrixInstruction *row = &matrix_instructions[i];
    if (row->family == lowering->options->matrix && matrix_takes(row, query))
      return objection_text(lowering->arena, matrix_objection(row, query));
  }
  return arena_format(lowering->arena, "takes no %s operands on %s",
                      element_info[query->left.element].name, query->platform.target->name);
}

// Why a copy did not take the method of `--copy`, as selection remarked.
static const char *copy_refusal(const Lowering *lowering, const Op *copy) {
  for (int i = 0; i < lowering->remarks->count; i++) {
    const Remark *remark = &lowering->remarks->items[i];
    const Subject *subject = &remark->subject;
    if (subject->kind == SUBJECT_COPY_METHOD && subject->copy.buffer == filled_buffer(copy) &&
        subject->copy.method == lowering->options->copy)
      return reason_text(lowering->arena, remark->reason);
  }
  return NULL;
}

static void refuse_family(const Lowering *lowering, const Op *dot, Diagnostics *diagnostics) {
  const char *advice = arena_format(lowering->arena, "use --mma %s, or leave the choice open",
                                    matrix_family_names[op_product(dot)->instruction->family]);
  diagnose_with_advice(
      diagnostics, SEVERITY_ERROR, dot->location, advice, "--mma %s cannot serve this dot: it %s",
      matrix_family_names[lowering->options->matrix], matrix_refusal(lowering, dot));
}

bool check_overrides(const Lowering *lowering, Diagnostics *diagnostics) {
  if (lowering->choices.aligned != ALIGNED_ALL)
    return true;
  const BackendOptions *options = lowering->options;
  const Op *dot = find_unmet_dot(lowering), *copy = find_unmet_copy(lowering);
  if (has_idle_strips(lowering))
    diagnose_with_advice(
        diagnostics, SEVERITY_ERROR, lowering->kernel->location,
        arena_format(lowering->arena, "use --warps %d", (int)bits_highest(options->warps)),
        "--warps %d needs a tile whose rows or columns are %d times a power of two", options->warps,
        strip_count(options->warps));
  else if (dot)
    refuse_family(lowering, dot, diagnostics);
  else if (copy)
    diagnose_with_advice(diagnostics, SEVERITY_ERROR, copy->location, "leave the choice open",
                         "--copy %s cannot serve this load: it %s",
                         copy_method_names[options->copy], copy_refusal(lowering, copy));
  else if (options->cluster > lowering->entry.cluster)
    diagnose_with_advice(
        diagnostics, SEVERITY_ERROR, lowering->kernel->location, "use --cluster 1",
        "--cluster %d needs a persistent grid, and a tile of at least %d rows that TMA loads "
        "in a loop and neighbouring grid points share",
        options->cluster, LEAST_BOX_ROWS * options->cluster);
  else
    return true;
  return false;
}
