// The back end's pipeline, and the small services that its passes share.
#include "backends/common/lowering.h"

static void (*const passes[])(Lowering *) = {
    // Select.
    select_products, expand_sparse_tiles, choose_widths, stage_operands,
    // Schedule the loads.
    choose_grid_order, form_rings, form_clusters, map_grid, split_roles,
    // Lay out.
    assign_layouts, defer_totals, stage_stores, coalesce_accesses, wrap_opaque_products,
    // Schedule the products.
    overlap_products, buffer_fragments, start_products, place_releases, peel_loops,
    // Place and synchronise.
    allocate_shared, place_barriers, budget_registers,
    // Report.
    describe_entry, estimate_time};

// Notes how much work a typical launch is, while the facts still match the IR.
static void note_typical_work(Lowering *lowering) {
  const Fact *facts = lowering->facts;
  lowering->points = 1;
  lowering->is_grid_fixed = true;
  WALK_OPS(op, lowering->kernel->top) {
    for (int i = 0; op->code == OP_GRID && i < op->operands.count; i++) {
      lowering->points *= larger((int)facts[op_operand(op, i)->id].typical, 1);
      lowering->is_grid_fixed &= value_is(op_operand(op, i), OP_CONSTANT);
    }
    if (op->code == OP_FOR) {
      double trips = facts[loop_to(op)->id].typical - facts[loop_from(op)->id].typical;
      op->loop.trips = trips > 1 ? trips : 1;
    }
  }
}

Lowering *lower(Arena *arena, const Kernel *checked, const BackendOptions *options, Choices choices,
                Remarks *remarks) {
  Lowering *lowering = ARENA_NEW(arena, Lowering);
  *lowering = (Lowering){.arena = arena,
                         .kernel = kernel_copy(arena, checked),
                         .options = options,
                         .platform = {options->target, options->ptx_version},
                         .choices = choices,
                         .remarks = remarks};
  ir_normalise_loops(lowering->kernel);
  ir_simplify(lowering->kernel);
  unpack_types(lowering);
  ir_fuse_multiplies(lowering->kernel);
  lowering->facts = ir_analyse(lowering->kernel);
  lowering->fact_count = lowering->kernel->value_count;
  note_typical_work(lowering);
  for (int i = 0; i < COUNT_OF(passes); i++)
    passes[i](lowering);
  return lowering;
}

Buffer *lowering_add_buffer(Lowering *lowering, Type type) {
  Buffer *buffer = ARENA_NEW(lowering->arena, Buffer);
  *buffer = (Buffer){.id = lowering->buffers.count, .type = type};
  LIST_PUSH(lowering->arena, &lowering->buffers, buffer);
  return buffer;
}

const Layout *lowering_keep_layout(Lowering *lowering, Layout layout) {
  return arena_copy(lowering->arena, &layout, sizeof layout);
}

bool lowering_has(const Lowering *lowering, Opcode code) {
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == code)
      return true;
  }
  return false;
}

Block *consumer_block(const Lowering *lowering) {
  Block *top = lowering->kernel->top;
  return lowering->has_producer ? op_region(top->last, ROLE_CONSUMERS) : top;
}
