// Words a remark. No other file knows these sentences, and none reads them back.
#include "backends/common/remark.h"

#include "backends/host/conditions.h"
#include "ir/print.h"

const char *reason_text(Arena *arena, Reason reason) {
  switch (reason.kind) {
  case REASON_NONE: break;
  case REASON_OBJECTION: return objection_text(arena, reason.objection);
  case REASON_AS_FAST:
    return arena_format(arena, "is older and about as fast, at %d multiply-adds a clock against %d",
                        reason.rates.own, reason.rates.chosen);
  case REASON_SLOWER:
    return arena_format(arena, "is slower, at %d multiply-adds a clock against %d",
                        reason.rates.own, reason.rates.chosen);
  case REASON_NOT_IMPLEMENTED: return "tilec cannot write it";
  case REASON_IMPRECISE_SUMS: return "its own sums are short of bits";
  case REASON_READS_ONLY_ALONG_K:
    return arena_format(arena, "the instruction reads %s only along k",
                        element_info[reason.element].name);
  case REASON_ONLY_LEFT_IN_REGISTERS:
    return "the instruction takes only its left factor from registers";
  case REASON_FEW_ROWS: return "the result has fewer rows than the instruction";
  case REASON_ROWS_ARE_READ: return "a later reduction or dot reads the rows of a product";
  case REASON_WARPS_WOULD_REPEAT: return "several warps need the same elements";
  case REASON_UNALIGNED_ROWS:
    return arena_format(arena, "needs each row to start on a multiple of %d bytes",
                        reason.alignment);
  case REASON_CANNOT_WIDEN: return "cannot widen the elements on the way";
  case REASON_TENSOR_IS_WRITTEN: return "would race with the kernel's own writes";
  case REASON_SCALARS_ARE_WRITTEN: return "would run ahead of the kernel's own writes";
  case REASON_GATHERS: return "cannot follow an index tile";
  case REASON_STEERED_BY_TILES: return "would need an element of a tile, which no producer holds";
  case REASON_PITCHED_ROWS: return "cannot write the layout that a look-up reads";
  case REASON_COPY_RULED_OUT: return "is ruled out by --copy";
  case REASON_NOT_IN_PLAN: return "does not suit this plan";
  case REASON_HAS_LIMIT: return "cannot stop at a `limit`";
  case REASON_PANEL_LAYOUT:
    return arena_format(arena, "cannot write the layout that %s reads", reason.family);
  case REASON_SMALL_TILE: return "is not worth it for so small a tile";
  case REASON_PARTIAL_WARPGROUP: return "needs its consumers to be whole warpgroups of 4 warps";
  case REASON_UNALIGNED_RUNS: return "its rows may not start and end on 16-byte boundaries";
  case REASON_ROWS_LIE_APART: return "an index tile places its rows";
  case REASON_SHORT_RUNS: return "no warp alone holds 128 bytes of a row";
  case REASON_OTHER_ACCESSES: return "the kernel also loads from the tensor or stores to it";
  case REASON_NO_ROOM_FOR_RUNS: return "too little shared memory is left";
  case REASON_BLOCK_IS_FULL: return "leaves no room in the block for a producer";
  case REASON_RINGS_RUN_ON: return "so the rings run on from point to point";
  case REASON_SHORT_GRIDS: return "as this target's grids are too short for every launch";
  case REASON_CARRIED_DEPENDENCE: return "it depends on earlier iterations";
  case REASON_NEEDS_LOOP_WORK: return "it depends on other work of its own iteration";
  case REASON_READS_WRITTEN: return "it depends on a tensor that the kernel writes";
  case REASON_ONE_STAGE: return "the plan has only one stage";
  case REASON_ONE_SLOT: return "a load in it has only one stage";
  case REASON_NO_RING: return "no asynchronous ring is filled beside it";
  case REASON_STEERS: return "addresses or branches depend on it";
  case REASON_NARROW_PIECES: return "its elements lie apart, and are too narrow for cp.async";
  case REASON_PLAN_KEEPS_LOAD: return "the plan does without that";
  case REASON_NESTED_PRODUCTS: return "a branch or an inner loop holds a product or its loads";
  case REASON_OWN_RING: return "only a producer's ring can keep its operands for that long";
  case REASON_FEW_SLOTS: return "its operands' ring has too few stages";
  case REASON_FEEDS_NEXT_FACTOR: return "the next iteration needs its result first";
  case REASON_NEEDS_BARRIER: return "a write to memory in it may need a barrier among them";
  case REASON_FACTORS_COME_APART:
    return "one ring does not bring all the loop's factors as the instruction takes them";
  case REASON_ONE_STEP: return "it has only one step along k";
  case REASON_MANY_STEPS: return "an iteration has so many steps along k that few would gain";
  case REASON_NO_REGISTERS: return "there are no registers to spare";
  case REASON_TILE_HAS_OTHER_USES: return "the consumers need a tile that it is made from, too";
  case REASON_NO_ROOM_FOR_ROLE:
    return "more warps, with their registers and their ring, do not suit this plan";
  case REASON_UNFORESEEN_CONDITION:
    return "the iterations in which its condition holds cannot be told before the loop";
  case REASON_PARTS_PRODUCTS: return "a branch would keep it from running among the products";
  case REASON_UNBOUNDED_TERMS: return "its factor or its terms may lie outside 0 to 1";
  case REASON_RESULTS_NEED_AUTOS: return "the results depend on them";
  case REASON_ORDER_MATTERS: return "its result may depend on the order of its iterations";
  case REASON_CROWDS_PLAN:
    return "together they need more registers or shared memory than this plan can spare";
  }
  return NULL;
}

static const char *plural(int count) {
  return count > 1 ? "s" : "";
}

static const char *plan_text(Arena *arena, const LaunchPlan *plan) {
  return arena_format(arena, "plan %d, %s", plan->number, plan_purpose_text(arena, plan));
}

static const char *autos_text(Arena *arena, const Kernel *kernel) {
  Text text = {.arena = arena};
  for (int i = 0; i < kernel->settings.count; i++) {
    const Setting *setting = &kernel->settings.items[i];
    if (setting->is_auto)
      text_format(&text, "%s%s = %s", text.length ? ", " : "auto: chose ", setting->name,
                  setting->value);
  }
  return text_string(&text);
}

static const char *resources_text(Arena *arena, const Subject *subject) {
  int converting = subject->resources.converting_warps;
  return arena_format(
      arena, "%d warps compute%s%s; shared memory: %d of %d bytes; registers: about %d of %d",
      subject->resources.warps, converting ? arena_format(arena, ", %d convert", converting) : "",
      subject->resources.has_producer ? " and one produces" : "", subject->resources.shared_bytes,
      subject->resources.shared_limit, subject->resources.registers,
      subject->resources.register_limit);
}

static const char *instruction_text(Arena *arena, const Remark *remark) {
  const Subject *subject = &remark->subject;
  if (remark->kind == REMARK_REJECTED)
    return arena_format(arena, "rejected %s: it %s", subject->instruction.spelling,
                        reason_text(arena, remark->reason));
  return arena_format(
      arena, "dot of %s and %s: chose %s", ir_type_name(arena, subject->instruction.left),
      ir_type_name(arena, subject->instruction.right), subject->instruction.spelling);
}

static const char *copy_text(Arena *arena, const Remark *remark) {
  const Subject *subject = &remark->subject;
  const char *method = copy_method_names[subject->copy.method];
  const char *spelling = instructions[copy_instructions[subject->copy.method].code].spelling;
  if (remark->kind == REMARK_REJECTED)
    return arena_format(arena, "rejected %s (%s): it %s", method, spelling,
                        reason_text(arena, remark->reason));
  return arena_format(arena, "load of %s from `%s`: chose %s (%s), in pieces of %d bytes",
                      ir_type_name(arena, subject->copy.tile), subject->copy.tensor, method,
                      spelling, subject->copy.piece_bytes);
}

static const char *loads_ahead_text(Arena *arena, const Subject *subject) {
  return arena_format(arena, "loop: %d %s ahead, through %sa ring of %d stages",
                      subject->ring.loads, subject->ring.loads > 1 ? "loads run" : "load runs",
                      subject->ring.passes_registers ? "registers and " : "", subject->ring.slots);
}

// What comes of declining a subject. One that has no sentence of its own is given by its name.
static const char *declined_text(Arena *arena, SubjectKind subject) {
  switch (subject) {
  case SUBJECT_SWAP: return "the dot's factors are not swapped";
  case SUBJECT_CONVERSION: return "a converted factor passes through shared memory";
  case SUBJECT_TMA_ADD: return "the threads make this atomic add, and not TMA";
  case SUBJECT_TCGEN05: return "this GPU's tcgen05 goes unused";
  case SUBJECT_LOADS_AHEAD: return "this load cannot run ahead";
  case SUBJECT_SIDE_LOAD: return "this load does not go through a ring";
  case SUBJECT_OVERLAP: return "this product cannot run beside the next iteration";
  case SUBJECT_PING_PONG: return "loop: the warpgroups do not take turns";
  case SUBJECT_FRAGMENTS: return "this product's fragments are not fetched a step ahead";
  case SUBJECT_PREFETCH: return "this load is awaited in its own iteration";
  case SUBJECT_CONVERTER: return "the consumers convert this factor between barriers";
  case SUBJECT_NARROW: return "this `if` stays round the loop's body";
  case SUBJECT_REVERSE: return "this loop is not run backward";
  case SUBJECT_PEEL: return "this loop's steady state is not split off";
  case SUBJECT_MASK: return "this mask stays in every iteration";
  case SUBJECT_RESCALE: return "this multiplication is never skipped";
  case SUBJECT_TOTALS: return "this sum is finished in each iteration";
  case SUBJECT_PLAN: return "every plan has the same `auto`s";
  case SUBJECT_FINISHING: return "`peel`, `fragments` and `tma-store` are left out";
  default: return arena_format(arena, "no %s", subject_name(subject));
  }
}

static const char *schedule_text(Arena *arena, const Subject *subject, const char *why) {
  switch (subject->kind) {
  case SUBJECT_CONVERTER:
    return "a warpgroup of its own converts this factor, ahead of its product";
  case SUBJECT_SPLIT:
    return "loop: a launch may split it among the blocks of a cluster, whose first adds up the "
           "sums";
  case SUBJECT_MULTICAST:
    return arena_format(arena, "a cluster of %d blocks shares this load, by multicast",
                        subject->blocks);
  case SUBJECT_PERSISTENT: return arena_format(arena, "grid: persistent, %s", why);
  case SUBJECT_GRID_BANDS:
    return arena_format(arena, "grid: walked in bands of %d, for the L2 cache", subject->band_rows);
  case SUBJECT_GRID_AXES: return "grid: axes reordered, so that neighbouring points share tiles";
  case SUBJECT_GRID_BACKWARD: return "grid: walked backward, to start the longest loops first";
  case SUBJECT_TOTALS: return "the lanes add up their shares of this sum after the loop";
  case SUBJECT_EXCHANGE: return "a tile changes layout through shared memory";
  case SUBJECT_ATOMIC_LOOP: return "atomic: a loop of compare-and-swap, as no instruction makes it";
  case SUBJECT_SHUFFLE: return "a tile changes layout by shuffles";
  case SUBJECT_OVERLAP:
    return "this product runs an iteration late, beside the arithmetic that leads to the next";
  case SUBJECT_EARLY_START: return "this product starts early, beside work that does not need it";
  case SUBJECT_PREFETCH: return "this load runs an iteration ahead, into registers";
  case SUBJECT_PING_PONG: return "loop: the warpgroups take turns to start their products";
  case SUBJECT_FRAGMENTS:
    return "this product's fragments are fetched a step ahead, across iterations too";
  case SUBJECT_IN_FLIGHT: return "loop: its products stay in flight into the next iteration";
  case SUBJECT_NARROW: return "this `if` becomes the bounds of its loop";
  case SUBJECT_MASK: return "this mask is left out of the steady state";
  case SUBJECT_RECIPROCAL: return "in the steady state, this division multiplies by a reciprocal";
  case SUBJECT_RAMP: return "in the steady state, these positions are counted in floats";
  case SUBJECT_UNROLL:
    return arena_format(arena, "loop: %d iterations run as one, since each converts little",
                        subject->depth);
  case SUBJECT_REVERSE: return "loop: run backward, to start where the last loop ended";
  case SUBJECT_PEEL:
    return "loop: its steady state is split off, free of masks and of the bounds checks that "
           "change";
  case SUBJECT_RESCALE: return "a warp skips this multiplication when all its factors are 1";
  case SUBJECT_FOLD:
    return "in the steady state, this scale is folded into the exponent's multiply-add";
  default: return NULL;
  }
}

static const char *side_load_text(Arena *arena, const Subject *subject) {
  return arena_format(arena, "load of %s from `%s`: runs ahead through shared memory, by %s",
                      ir_type_name(arena, subject->copy.tile), subject->copy.tensor,
                      instructions[copy_instructions[subject->copy.method].code].spelling);
}

static const char *adaptive_text(Arena *arena, const Subject *subject) {
  return arena_format(
      arena, "access to `%s`: in pieces of %d to %d bytes, as its alignment allows at run time",
      subject->adaptive.tensor, subject->adaptive.least_bytes, subject->adaptive.most_bytes);
}

const char *remark_text(Arena *arena, const Remark *remark) {
  const Subject *subject = &remark->subject;
  const char *why = reason_text(arena, remark->reason);
  if (remark->kind == REMARK_DECLINED)
    return arena_format(arena, "%s: %s", declined_text(arena, subject->kind), why);

  switch (subject->kind) {
  case SUBJECT_AUTOS: return autos_text(arena, subject->kernel);
  case SUBJECT_PLAN: return plan_text(arena, subject->plan);
  case SUBJECT_ENTRY:
    return arena_format(arena, "entry %s, for %s", remark->entry->name,
                        conditions_text(arena, subject->kernel, remark->entry));
  case SUBJECT_RESOURCES: return resources_text(arena, subject);
  case SUBJECT_ROLE_REGISTERS:
    return arena_format(
        arena, "setmaxnreg: from %d each to %d for the producer and %d for the consumers",
        subject->registers.at_entry, subject->registers.producer, subject->registers.consumers);

  case SUBJECT_MATRIX: return instruction_text(arena, remark);
  case SUBJECT_FINISHING:
  case SUBJECT_TCGEN05: break; // These are only ever declined.
  case SUBJECT_DEBUGGING:
    return "`print` and `assert` call the driver, so no work moves across them and ptxas "
           "serialises wgmma; -D NDEBUG=1 leaves them out";
  case SUBJECT_PADDING:
    return arena_format(arena, "tiles' extents of %d are padded to %d", subject->padding.extent,
                        subject->padding.padded);
  case SUBJECT_LANE_TABLE: return "a table stays in the lanes' registers, and is read by shuffles";
  case SUBJECT_PART: return "a part of a loaded tile is read where it lies, in the tile's buffer";
  case SUBJECT_LOOK_UP: return "a tile's elements are looked up in shared memory";
  case SUBJECT_UNPACKING:
    return arena_format(arena, "dot of %s: its operands are widened to %s",
                        element_info[subject->widening.narrow].name,
                        element_info[subject->widening.wide].name);
  case SUBJECT_WIDE_OPERANDS:
    return arena_format(arena, "its operands are widened to %s",
                        element_info[subject->widening.wide].name);
  case SUBJECT_WIDE_ACCUMULATOR:
    return arena_format(arena, "accumulates in %s, then rounds to %s",
                        element_info[subject->widening.wide].name,
                        element_info[subject->widening.narrow].name);
  case SUBJECT_PROMOTION:
    return arena_format(arena, "%s, so they are promoted into f32 registers every %d products", why,
                        subject->depth);
  case SUBJECT_EXPANSION: return "its sparse operand is expanded";
  case SUBJECT_REPEATED_WORK:
    return arena_format(arena, "%d warps compute each element: the result is too small to divide",
                        subject->repeats);
  case SUBJECT_TRANSPOSITION:
    return arena_format(arena, "an operand is transposed in the kernel, since %s", why);
  case SUBJECT_SWAP: return arena_format(arena, "the dot's factors are swapped, since %s", why);
  case SUBJECT_CONVERSION: return "a factor is converted in the registers of its fragments";

  case SUBJECT_COPY_METHOD: return copy_text(arena, remark);
  case SUBJECT_LOADS_AHEAD: return loads_ahead_text(arena, subject);
  case SUBJECT_PRODUCER_RING:
    return arena_format(arena, "the producer fills a ring of %d stage%s with %d load%s",
                        subject->ring.slots, plural(subject->ring.slots), subject->ring.loads,
                        plural(subject->ring.loads));
  case SUBJECT_SIDE_LOAD: return side_load_text(arena, subject);
  case SUBJECT_ADAPTIVE: return adaptive_text(arena, subject);
  case SUBJECT_CUT_TILES:
    return arena_format(arena, "a warp moves each tile that is cut short, since TMA %s", why);
  case SUBJECT_TMA_ADD:
    return arena_format(arena, "atomic add: by TMA, in %d round%s", subject->rounds,
                        plural(subject->rounds));
  case SUBJECT_TMA_STORE:
    return arena_format(arena, "store to `%s`: by TMA, from %d of each warp's %d boxes at a time",
                        subject->store.tensor, subject->store.boxes_at_once, subject->store.boxes);

  case SUBJECT_CONVERTER:
  case SUBJECT_SPLIT:
  case SUBJECT_MULTICAST:
  case SUBJECT_PERSISTENT:
  case SUBJECT_GRID_BANDS:
  case SUBJECT_GRID_AXES:
  case SUBJECT_GRID_BACKWARD:
  case SUBJECT_TOTALS:
  case SUBJECT_EXCHANGE:
  case SUBJECT_ATOMIC_LOOP:
  case SUBJECT_SHUFFLE:
  case SUBJECT_OVERLAP:
  case SUBJECT_EARLY_START:
  case SUBJECT_PREFETCH:
  case SUBJECT_PING_PONG:
  case SUBJECT_FRAGMENTS:
  case SUBJECT_IN_FLIGHT:
  case SUBJECT_NARROW:
  case SUBJECT_MASK:
  case SUBJECT_RECIPROCAL:
  case SUBJECT_RAMP:
  case SUBJECT_UNROLL:
  case SUBJECT_REVERSE:
  case SUBJECT_PEEL:
  case SUBJECT_RESCALE:
  case SUBJECT_FOLD: return schedule_text(arena, subject, why);
  }
  return NULL;
}
