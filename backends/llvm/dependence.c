// Programmatic dependent launch: an entry waits for the previous grid, and lets the next one start.
//
// The signal acts whenever the next kernel is launched to overlap, however this one was. That
// kernel's blocks then take room on the SMs, only to wait. A block has signalled once any of its
// threads has, so a producer never does, and the others do so when only their last store is left.
#include "backends/llvm/assembly.h"
#include "backends/llvm/ops.h"

static const Op *last_access_or_region(const Block *block) {
  const Op *last = NULL;
  for (const Op *op = block->first; op; op = op->next)
    if (op_is(op, ACCESS) || op_has_regions(op))
      last = op;
  return last;
}

const Op *find_last_store(const Lowering *lowering) {
  const Op *last = last_access_or_region(lowering_main_role(lowering)->region);
  if (last && op_is_grid_loop(last))
    last = last_access_or_region(loop_body(last));
  return last && op_is(last, WRITES_TENSOR) ? last : NULL;
}

void emit_await_prior_grid(Emitter *emitter) {
  if (emitter->lowering->entry.can_overlap)
    emit_instruction(emitter, NULL, PTX_AWAIT_PRIOR_GRID, ";");
}

static Ref emit_is_last_point(Emitter *emitter, const Op *grid_loop) {
  Ref point = scalar_of(emitter, loop_index(grid_loop));
  Ref next = LLVMBuildAdd(emitter->builder, point, emit_block_count(emitter), "");
  return LLVMBuildICmp(emitter->builder, LLVMIntSGE, next, scalar_of(emitter, loop_to(grid_loop)),
                       "");
}

void emit_allow_next_grid(Emitter *emitter) {
  if (!emitter->lowering->entry.can_overlap)
    return;
  const Op *owner = emitter->last_store ? emitter->last_store->block->owner : NULL;
  Ref guard = owner && op_is_grid_loop(owner) ? emit_is_last_point(emitter, owner) : NULL;
  emit_instruction(emitter, guard, PTX_ALLOW_NEXT_GRID, ";");
}
