// The passes, in order, with what each needs and gives. A test holds that two neighbours either
// state their order here or can trade places with no change to the code.
#include "backends/layout/layout.h"
#include "backends/lower/lower.h"
#include "backends/place/place.h"
#include "backends/schedule/schedule.h"
#include "backends/select/select.h"

static void turn_views(Lowering *lowering) {
  ir_turn_views(lowering->kernel);
}

static void normalise_loops(Lowering *lowering) {
  ir_normalise_loops(lowering->kernel);
  if (narrow_loops(lowering))
    ir_normalise_loops(lowering->kernel);
}

static void simplify(Lowering *lowering) {
  ir_simplify(lowering->kernel);
}

static void split_axes(Lowering *lowering) {
  ir_split_axes(lowering->kernel);
}

static void simplify_accesses(Lowering *lowering) {
  ir_shorten_gathers(lowering->kernel);
  ir_absorb_bitcasts(lowering->kernel);
}

static void absorb_masks(Lowering *lowering) {
  ir_absorb_masks(lowering->kernel);
}

static void push_transposes(Lowering *lowering) {
  ir_push_transposes(lowering->kernel);
}

static void shorten_casts(Lowering *lowering) {
  ir_shorten_casts(lowering->kernel);
}

// A plan of one stage may be short of shared memory.
static void place_inputs(Lowering *lowering) {
  ir_place_inputs(lowering->kernel, lowering->choices.stages > 1);
}

static void fuse_multiplies(Lowering *lowering) {
  ir_fuse_multiplies(lowering->kernel);
}

static void find_facts_in_order(Lowering *lowering) {
  find_facts(lowering);
  if (sort_axes_by_sharing(lowering))
    find_facts(lowering);
}

// clang-format off
static const Pass passes[] = {
    // Put the kernel in a normal form.
    {"views", turn_views,
     .gives = HAS_AXES_AS_STORED},
    {"pad", pad_extents,
     .needs = HAS_AXES_AS_STORED, .gives = HAS_PADDED_EXTENTS},
    {"loops", normalise_loops,
     .needs = HAS_PADDED_EXTENTS, .gives = HAS_NORMAL_LOOPS},
    {"simplify", simplify,
     .needs = HAS_NORMAL_LOOPS, .gives = HAS_NO_REPEATS},
    {"axes", split_axes,
     .needs = HAS_NO_REPEATS | HAS_GRID, .gives = HAS_SEPARATE_AXES},
    {"accesses", simplify_accesses,
     .needs = HAS_SEPARATE_AXES, .gives = HAS_PLAIN_ACCESSES},
    {"limits", absorb_masks,
     .needs = HAS_PLAIN_ACCESSES, .gives = HAS_LIMITS},
    {"transposes", push_transposes,
     .needs = HAS_LIMITS, .gives = HAS_EARLY_TRANSPOSES},
    {"casts", shorten_casts,
     .needs = HAS_EARLY_TRANSPOSES, .gives = HAS_DIRECT_CASTS},
    {"motion", place_inputs,
     .needs = HAS_DIRECT_CASTS, .gives = HAS_PLACED_INPUTS},
    {"reverse", reverse_second_passes,
     .needs = HAS_PLACED_INPUTS | HAS_NO_REPEATS, .gives = HAS_LOOP_DIRECTIONS},
    {"packed", unpack_types,
     .needs = HAS_LOOP_DIRECTIONS | HAS_GRID, .gives = HAS_BYTES},
    {"takes", simplify_takes,
     .needs = HAS_BYTES | HAS_GRID, .gives = HAS_PICKS},
    {"fuse", fuse_multiplies,
     .needs = HAS_NO_REPEATS | HAS_BYTES | HAS_PICKS, .gives = HAS_FUSED_SUMS},
    {"swap", swap_factors,
     .needs = HAS_FUSED_SUMS | HAS_BYTES, .gives = HAS_ORDERED_FACTORS},
    {"unroll", unroll_thin_loops,
     .needs = HAS_ORDERED_FACTORS | HAS_NORMAL_LOOPS, .gives = HAS_UNROLLED_LOOPS},
    {"split", split_loop,
     .needs = HAS_UNROLLED_LOOPS | HAS_GRID, .gives = HAS_SPLIT_LOOP},
    {"facts", find_facts_in_order,
     .needs = HAS_SPLIT_LOOP | HAS_FUSED_SUMS | HAS_BYTES | HAS_GRID, .gives = HAS_FACTS},

    // Select instructions.
    {"products", select_products,
     .needs = HAS_ORDERED_FACTORS | HAS_UNROLLED_LOOPS | HAS_BYTES, .gives = HAS_PRODUCTS},
    {"sparse", expand_sparse_tiles,
     .needs = HAS_PRODUCTS, .gives = HAS_DENSE_TILES},
    {"widths", choose_widths,
     .needs = HAS_PRODUCTS | HAS_FACTS | HAS_BYTES, .gives = HAS_WIDTHS},
    {"staging", stage_operands,
     .needs = HAS_PRODUCTS | HAS_DENSE_TILES | HAS_WIDTHS, .gives = HAS_BUFFERS},

    // Schedule the loads.
    {"order", choose_grid_order,
     .needs = HAS_GRID | HAS_FACTS | HAS_BUFFERS, .gives = HAS_GRID_ORDER},
    {"rings", form_rings,
     .needs = HAS_BUFFERS | HAS_NORMAL_LOOPS | HAS_GRID_ORDER, .gives = HAS_RINGS},
    {"converters", add_converter,
     .needs = HAS_RINGS | HAS_GRID | HAS_PRODUCTS},
    {"clusters", form_clusters,
     .needs = HAS_RINGS | HAS_GRID | HAS_GRID_ORDER, .gives = HAS_CLUSTER},
    {"grid", map_grid,
     .needs = HAS_RINGS | HAS_GRID | HAS_GRID_ORDER, .gives = HAS_BLOCKS, .ends = HAS_GRID},
    {"roles", split_roles,
     .needs = HAS_RINGS | HAS_CLUSTER | HAS_BLOCKS, .gives = HAS_ROLES},

    // Lay the tiles out.
    {"layouts", assign_layouts,
     .needs = HAS_PRODUCTS | HAS_BUFFERS | HAS_ROLES | HAS_ONE_COPY, .gives = HAS_LAYOUTS},
    {"sums", add_up_split_sums,
     .needs = HAS_LAYOUTS | HAS_SPLIT_LOOP | HAS_ONE_COPY, .gives = HAS_CLUSTER_SUMS},
    {"totals", defer_totals,
     .needs = HAS_CLUSTER_SUMS | HAS_LAYOUTS | HAS_ONE_COPY},
    {"adds", stage_adds,
     .needs = HAS_LAYOUTS | HAS_RINGS | HAS_ONE_COPY, .gives = HAS_BULK_ADDS},
    {"stores", stage_stores,
     .needs = HAS_BULK_ADDS | HAS_LAYOUTS | HAS_RINGS | HAS_FACTS | HAS_ONE_COPY, .gives = HAS_TENSOR_STORES},
    {"coalesce", coalesce_accesses,
     .needs = HAS_LAYOUTS | HAS_TENSOR_STORES | HAS_ONE_COPY, .gives = HAS_COALESCED_ACCESSES},
    {"accumulators", move_accumulators,
     .needs = HAS_COALESCED_ACCESSES | HAS_ONE_COPY, .gives = HAS_ACCUMULATORS},

    // Schedule the products.
    {"pipeline", pipeline_loops,
     .needs = HAS_ACCUMULATORS | HAS_WHOLE_DOTS | HAS_ONE_COPY, .ends = HAS_ONE_COPY},
    {"async", start_products,
     .needs = HAS_ACCUMULATORS | HAS_WHOLE_DOTS, .gives = HAS_STARTED_DOTS, .ends = HAS_WHOLE_DOTS},
    {"releases", place_releases,
     .needs = HAS_STARTED_DOTS | HAS_ROLES, .gives = HAS_RELEASES},
    {"peel", peel_loops,
     .needs = HAS_RELEASES | HAS_UNPLACED_BUFFERS, .ends = HAS_ONE_COPY},

    // Give out memory, barriers and registers.
    {"memory", allocate_buffers,
     .needs = HAS_RELEASES | HAS_CLUSTER, .gives = HAS_ADDRESSES, .ends = HAS_UNPLACED_BUFFERS},
    {"barriers", place_barriers,
     .needs = HAS_ADDRESSES, .gives = HAS_BARRIERS},
    {"barrier-ids", number_barriers,
     .needs = HAS_ROLES | HAS_STARTED_DOTS, .gives = HAS_BARRIER_IDS},
    {"registers", budget_registers,
     .needs = HAS_ADDRESSES | HAS_LAYOUTS | HAS_ROLES, .gives = HAS_REGISTERS},
    {"entry", describe_entry,
     .needs = HAS_COALESCED_ACCESSES | HAS_CLUSTER, .gives = HAS_ENTRY},

    // Only the emitter needs these, so they do not run on the plans that are merely weighed.
    {"swizzles", choose_swizzles,
     .needs = HAS_ADDRESSES | HAS_LAYOUTS},
    {"rescales", skip_rescales,
     .needs = HAS_STARTED_DOTS | HAS_REGISTERS},
    {"cursors", add_cursors,
     .needs = HAS_RELEASES | HAS_BARRIERS, .gives = HAS_CURSORS},
};
// clang-format on

Passes all_passes(void) {
  return (Passes){passes, COUNT_OF(passes), CHECKED_PROPERTIES};
}
