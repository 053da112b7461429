// Selects the instruction for each load into shared memory.
#include "backends/select/copies.h"

#include "ir/print.h"

enum { LEAST_BOX_ROWS = 8, LEAST_BOX_BYTES = 32 };

// The producer repeats the kernel's scalar work on its own, so it cannot see what consumers write.
static bool reads_written_scalars(const Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_LOAD && !type_is_tile(op_result(op)->type) &&
        lowering_tensor(lowering, op)->direction != DIRECTION_IN)
      return true;
  }
  return false;
}

static const char *tensor_copy_objection(const Lowering *lowering, const Op *load) {
  const Parameter *tensor = lowering_tensor(lowering, load);
  Type type = op_result(load)->type;
  if (reads_written_scalars(lowering))
    return "would run ahead of the kernel's own writes";
  for (int axis = 0; axis < tensor->rank; axis++)
    if (slice_limit(load, axis) != tensor->shape[axis])
      return "cannot stop at a `limit`";
  if (op_result(load)->buffer->panel)
    return "cannot write the layout that wmma reads";
  if (type.rows < LEAST_BOX_ROWS ||
      type.columns * element_info[type.element].bytes < LEAST_BOX_BYTES)
    return "is not worth it for so small a tile";
  if (lowering_role(lowering, load)->warps % WARPGROUP_WARPS)
    return "needs its consumers to be whole warpgroups of 4 warps";
  if (role_threads(lowering_role(lowering, load)) + WARPGROUP_WARPS * WARP_SIZE >
      lowering->platform.target->threads_per_block)
    return "leaves no room in the block for a producer";
  return NULL;
}

static const char *objection(const Lowering *lowering, const Op *load, CopyMethod method) {
  const CopyInstruction *row = &copy_instructions[method];
  const Value *tile = op_result(load);
  Arena *arena = lowering->remarks ? lowering->arena : NULL;
  if (!instruction_is_legal(&instructions[row->code], lowering->platform))
    return !arena ? ""
                  : objection_text(
                        arena, instruction_objection(&instructions[row->code], lowering->platform));
  if (load->slice.width * element_info[tile->type.element].bytes < row->least_bytes)
    return !arena ? ""
                  : arena_format(arena, "needs each row to start on a multiple of %d bytes",
                                 row->least_bytes);
  if (!row->converts && tile->buffer->type.element != tile->type.element)
    return "cannot widen the elements on the way";
  if (lowering_tensor(lowering, load)->direction != DIRECTION_IN)
    return "would race with the kernel's own writes";
  if (method > lowering->choices.copy)
    return lowering->options->copy ? "is ruled out by --copy" : "does not suit this plan";
  return method == COPY_TMA ? tensor_copy_objection(lowering, load) : NULL;
}

static const char *spelling(CopyMethod method) {
  return instructions[copy_instructions[method].code].spelling;
}

CopyMethod select_copy(Lowering *lowering, const Op *load) {
  CopyMethod method = COPY_TMA;
  while (method > COPY_SYNC && objection(lowering, load, method))
    method--;
  if (lowering->options->copy > method)
    op_result(load)->buffer->objection = objection(lowering, load, lowering->options->copy);
  Type type = op_result(load)->type;
  REMARK(lowering, load->location, "load of %s from `%s`: chose %s (%s), in pieces of %d bytes",
         ir_type_name(lowering->arena, type), lowering_tensor(lowering, load)->name,
         copy_method_names[method], spelling(method),
         load->slice.width * element_info[type.element].bytes);
  for (CopyMethod better = COPY_TMA; better > method; better--)
    REMARK(lowering, load->location, "  rejected %s (%s): it %s", copy_method_names[better],
           spelling(better), objection(lowering, load, better));
  return method;
}
