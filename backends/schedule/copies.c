// Selects the instruction for each load into shared memory.
#include "backends/schedule/copies.h"

#include "backends/common/product.h"
#include "backends/schedule/schedule.h"
#include "backends/schedule/steering.h"

// The producer repeats the kernel's scalar work on its own, so it cannot see what consumers write.
static bool reads_written_scalars(const Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_LOAD && !type_is_tile(op_result(op)->type) &&
        lowering_tensor(lowering, op)->direction != DIRECTION_IN)
      return true;
  }
  return false;
}

// Nor does it hold any tile, or make an atomic.
static bool is_steered_by_tiles(const Lowering *lowering) {
  const bool *steers = NULL;
  WALK_OPS(op, lowering->kernel->top) {
    bool is_from_tile = op->code == OP_PICK || op->code == OP_TAKE || op->code == OP_LOOK_UP;
    if (!old_values(op) && (!is_from_tile || type_is_tile(op_result(op)->type)))
      continue;
    steers = steers ? steers : find_steering_values(lowering);
    if (steers[op_result(op)->id])
      return true;
  }
  return false;
}

static ReasonKind reason_against_tma(const Lowering *lowering, const Op *load) {
  Type type = op_result(load)->type;
  if (access_gathers(load))
    return REASON_GATHERS;
  if (lowering->choices.aligned == ALIGNED_NONE) // A tensor map cannot describe every tensor.
    return REASON_NOT_IN_PLAN;
  if (reads_written_scalars(lowering))
    return REASON_SCALARS_ARE_WRITTEN;
  if (is_steered_by_tiles(lowering))
    return REASON_STEERED_BY_TILES;
  if (op_result(load)->buffer->panels.is_pitched)
    return REASON_PITCHED_ROWS;
  if (op_result(load)->buffer->panels.is_fixed)
    return REASON_PANEL_LAYOUT;
  if (strip_width(type.rows) < LEAST_BOX_ROWS ||
      strip_width(type.columns) * element_info[type.element].bytes < LEAST_BOX_BYTES)
    return REASON_SMALL_TILE;
  if (lowering_role(lowering, load)->warps % WARPGROUP_WARPS)
    return REASON_PARTIAL_WARPGROUP;
  if (role_threads(lowering_role(lowering, load)) + WARPGROUP_WARPS * WARP_SIZE >
      lowering->platform.target->threads_per_block)
    return REASON_BLOCK_IS_FULL;
  return REASON_NONE;
}

// Whether only a limit that may fall within a piece keeps the load from the widest pieces.
static bool is_narrowed_by_limit(const Lowering *lowering, const Op *load, int widest) {
  int last = load->slice.rank - 1, bits = bits_log2(widest);
  const Value *extent = lowering_tensor(lowering, load)->shape[last];
  if (lowering_alignment(lowering, load->slice.parameter) < WIDEST_ACCESS ||
      slice_limit(load, last) == extent || strip_width(load->slice.extents[last]) < widest ||
      op_result(load)->type.rows <= 1)
    return false;
  return lowering_fact(lowering, slice_start(load, last)).zero_bits >= bits &&
         (!value_is(extent, OP_CONSTANT) || lowering_fact(lowering, extent).zero_bits >= bits);
}

// A tile that TMA leaves to a warp may be cut anywhere.
static int piece_bytes(const Lowering *lowering, const Op *load, CopyMethod method) {
  int bytes = element_info[op_result(load)->type.element].bytes;
  if (method == COPY_TMA && is_narrowed_by_limit(lowering, load, WIDEST_ACCESS / bytes))
    return WIDEST_ACCESS;
  return (method == COPY_TMA ? access_sure_width(load) : load->slice.width) * bytes;
}

static ReasonKind reason_against(const Lowering *lowering, const Op *load, CopyMethod method) {
  const CopyInstruction *row = &copy_instructions[method];
  const Value *tile = op_result(load);
  if (!platform_has(lowering->platform, row->code))
    return REASON_OBJECTION;
  if (piece_bytes(lowering, load, method) < row->least_bytes)
    return REASON_UNALIGNED_ROWS;
  if (!row->converts && tile->buffer->type.element != tile->type.element)
    return REASON_CANNOT_WIDEN;
  if (lowering_tensor(lowering, load)->direction != DIRECTION_IN)
    return REASON_TENSOR_IS_WRITTEN;
  if (method > lowering->choices.copy)
    return lowering->options->copy ? REASON_COPY_RULED_OUT : REASON_NOT_IN_PLAN;
  return method == COPY_TMA ? reason_against_tma(lowering, load) : REASON_NONE;
}

// The name of the family whose product has fixed the panels of a tile's buffer.
static const char *family_fixing_panels(const Value *tile) {
  FOR_EACH_USE (use, tile) {
    const Product *product = op_product(use->user);
    if (product && product->factors[use->operand].panel_columns)
      return matrix_family_names[product->instruction->family];
  }
  return NULL;
}

// The reason with its details, which only a remark needs.
static Reason detailed_reason(const Lowering *lowering, const Op *load, CopyMethod method) {
  const CopyInstruction *row = &copy_instructions[method];
  Reason reason = {.kind = reason_against(lowering, load, method)};
  if (reason.kind == REASON_OBJECTION)
    reason.objection = instruction_objection(&instructions[row->code], lowering->platform);
  if (reason.kind == REASON_UNALIGNED_ROWS)
    reason.alignment = row->least_bytes;
  if (reason.kind == REASON_PANEL_LAYOUT)
    reason.family = family_fixing_panels(op_result(load));
  return reason;
}

static Subject copy_subject(const Lowering *lowering, const Op *load, CopyMethod method) {
  return (Subject){SUBJECT_COPY_METHOD,
                   .copy = {.method = method,
                            .buffer = op_result(load)->buffer,
                            .tensor = lowering_tensor(lowering, load)->name,
                            .tile = op_result(load)->type,
                            .piece_bytes = piece_bytes(lowering, load, method)}};
}

void remark_cut_tiles(Lowering *lowering, const Op *access) {
  if (access_has_limit(lowering, access))
    REMARK_DETAIL(lowering, REMARK_APPLIED, access->location, {.kind = SUBJECT_CUT_TILES},
                  {.kind = REASON_HAS_LIMIT});
}

CopyMethod select_copy(Lowering *lowering, Op *load) {
  CopyMethod method = COPY_TMA;
  while (method > COPY_SYNC && reason_against(lowering, load, method) != REASON_NONE)
    method--;
  REMARK(lowering, REMARK_CHOSE, load->location, copy_subject(lowering, load, method));
  for (CopyMethod better = COPY_TMA; better > method; better--)
    REMARK_DETAIL(lowering, REMARK_REJECTED, load->location, copy_subject(lowering, load, better),
                  detailed_reason(lowering, load, better));
  if (method == COPY_TMA) {
    load->slice.width = WIDEST_ACCESS / element_info[op_result(load)->type.element].bytes;
    remark_cut_tiles(lowering, load);
  }
  return method;
}

int landing_words(const Op *load, const Layout *layout) {
  if (!layout)
    return 1;
  int bytes = load->slice.width * element_info[op_result(load)->type.element].bytes;
  return layout_size(layout) / load->slice.width * larger(bytes / 4, 1);
}
