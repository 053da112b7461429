// Turns each `take` whose positions only rearrange the bits of a coordinate into a `pick`, for
// which the layouts then move as little as they can. That covers aligned parts, `reshape`, `repeat`
// and a swap of neighbours:
//
//     t[transpose(iota(M)), 32 + iota(32)]     column bits 0 to 4 stay, and bit 5 is set
//
// A take that is no such pick may still be a few of them, each for a part of its result. A part of
// a loaded tile that products read in place (parts.h) needs none. All other takes stay: a short
// table is then held by the lanes of each warp, and the pass `staging` puts any other in shared
// memory.
#include "backends/select/parts.h"
#include "backends/select/select.h"
#include "ir/bit_sums.h"
#include "ir/build_tiles.h"
#include "ir/pick.h"

#include <stdlib.h>

enum { MOST_PICKS = 8 }; // For one take.

typedef struct Splitter {
  Builder at;
  Value *source;
  const BitSum *positions[2]; // The source's row and column for each element.
  int picks_left;
  int most_dropped; // Of the source's bits, by any pick so far.
} Splitter;

// ---- One pick

// `pick` from the bits that it keeps of its operand, packed together in a tile of their own.
static Value *build_kept_part(Builder *at, Value *source, Pick *pick) {
  Coordinate kept = pick_kept_bits(pick), strips = type_strip_bits(source->type);
  Pick part = {.origin = pick->origin};
  int extents[2];
  for (int axis = 0; axis < 2; axis++) {
    Coordinate bits = kept & coordinate_axis(axis);
    extents[axis] = 1 << bits_count(bits & ~strips);
    if (bits & strips)
      extents[axis] *= strip_count(type_extent(source->type, axis));
    for (int position = 1; bits; position *= 2, bits &= bits - 1)
      pick_set_source(&part, coordinate_on(axis, position), bits_lowest(bits));
  }
  Pick spreading = {0};
  for (Coordinate bit = 1; bit; bit <<= 1)
    pick_set_source(&spreading, bit, pick_destination(&part, pick_source(pick, bit)));
  *pick = spreading;
  return build_pick(at, source, (Type){source->type.element, extents[0], extents[1]}, part);
}

// One that both leaves elements out and repeats them is done in that order, so that only the small
// tile between may have to change its layout.
static Value *build_plain_picks(Splitter *splitter, Type type, Pick pick) {
  Value *source = splitter->source;
  Coordinate kept = pick_kept_bits(&pick), dropped = type_bits(source->type) & ~kept;
  splitter->most_dropped = larger(splitter->most_dropped, bits_count(dropped));
  if (dropped && pick_destination(&pick, kept) != type_bits(type))
    source = build_kept_part(&splitter->at, source, &pick);
  return build_pick(&splitter->at, source, type, pick);
}

// The strips of an axis can only become all the strips of another, in their order. Returns the
// result's bits that break that rule.
static Coordinate misplaced_strips(const Pick *pick, Type type, Type source) {
  Coordinate kept = pick_kept_bits(pick), source_strips = type_strip_bits(source);
  Coordinate misplaced = (type_strip_bits(type) & pick_destination(pick, kept)) |
                         pick_destination(pick, source_strips);
  for (int axis = 0; axis < 2; axis++)
    for (int source_axis = 0; source_axis < 2; source_axis++) {
      Coordinate from = source_strips & coordinate_axis(source_axis);
      Coordinate to = type_strip_bits(type) & coordinate_axis(axis);
      bool agrees = !(pick->origin & from) && strip_count(type_extent(type, axis)) ==
                                                  strip_count(type_extent(source, source_axis));
      for (int i = 0; agrees && i < bits_count(to); i++)
        agrees = pick_source(pick, bits_spread(1U << i, to)) == bits_spread(1U << i, from);
      misplaced &= agrees ? ~to : ~0U;
    }
  return misplaced;
}

// Adds one axis of the source to a pick. Returns the result's bits that stand in the way, if any.
static Coordinate add_axis(Pick *pick, const BitSum *position, int axis) {
  Coordinate bits = bit_sum_bits(position);
  if (!bit_sum_is_binary(position) || pick_source(pick, bits))
    return bits;
  pick->origin |= coordinate_on(axis, position->constant);
  for (; bits; bits &= bits - 1)
    pick_set_source(pick, bits_lowest(bits),
                    coordinate_on(axis, abs(position->weights[bits_log2(bits)])));
  return 0;
}

// ---- A part of the result

static Value *build_part(Splitter *splitter, TilePart part);

static Value *build_halves(Splitter *splitter, TilePart part, Coordinate bit) {
  part.fixed_bits |= bit;
  Value *low = build_part(splitter, part);
  part.setting |= bit;
  bool has_high = coordinate_row(part.setting) < part.type.rows &&
                  coordinate_column(part.setting) < part.type.columns;
  Value *high = low && has_high ? build_part(splitter, part) : low;
  if (!high || high == low)
    return high;
  Builder *at = &splitter->at;
  Value *is_high = bit & ALL_COLUMNS ? build_has_bit(at, part.type, 1, coordinate_column(bit))
                                     : build_has_bit(at, part.type, 0, coordinate_row(bit));
  return build_select(at, is_high, high, low);
}

// A tile of the result's type that is right within the part. Null if that takes too many picks.
static Value *build_part(Splitter *splitter, TilePart part) {
  Pick pick = {0};
  Coordinate obstacles = 0;
  for (int axis = 0; axis < 2; axis++) {
    int extent = type_extent(splitter->source->type, axis);
    SumRange range = bit_sum_range(splitter->positions[axis], part);
    if (range.most < 0 || range.least >= extent)
      return build_cleared(&splitter->at, part.type);
    BitSum position = bit_sum_within(splitter->positions[axis], part);
    bool is_inside = range.least >= 0 && range.most < extent;
    obstacles |= is_inside ? add_axis(&pick, &position, axis) : bit_sum_bits(&position);
  }
  if (!obstacles)
    obstacles = misplaced_strips(&pick, part.type, splitter->source->type);
  if (obstacles)
    return build_halves(splitter, part, bits_highest(obstacles));
  return splitter->picks_left-- > 0 ? build_plain_picks(splitter, part.type, pick) : NULL;
}

// ---- The pass

// Beside a product a loaded tile passes through shared memory anyway, and a small or unaligned part
// of it is better read straight from there.
static bool is_better_looked_up(const Splitter *splitter, const Op *take) {
  bool is_plain = splitter->picks_left == MOST_PICKS - 1 && splitter->most_dropped <= 1;
  return !is_plain && value_is(splitter->source, OP_LOAD) && loop_around(take->block) &&
         block_has(take->block, OP_DOT);
}

// Null if the take is to stay.
static Value *try_picks(Lowering *lowering, Op *take, const BitSum *const *sums) {
  const Value *result = op_result(take);
  Splitter splitter = {.at = builder_before(lowering->kernel, take),
                       .source = take_source(take),
                       .picks_left = MOST_PICKS};
  for (int axis = 0; axis < 2; axis++) {
    splitter.positions[axis] = sums[take_positions(take, axis)->id];
    if (!splitter.positions[axis] || splitter.positions[axis]->has_offset)
      return NULL;
  }
  bool is_scalar = !type_is_tile(result->type);
  Type type = is_scalar ? (Type){result->type.element, 1, 1} : result->type;
  Value *picked = build_part(&splitter, (TilePart){.type = type});
  if (!picked || is_better_looked_up(&splitter, take))
    return NULL;
  return is_scalar ? build_pick(&splitter.at, picked, result->type, (Pick){0}) : picked;
}

// No take is replaced until all are tried, as `sums` knows only the old values.
static void replace_takes(Lowering *lowering, const BitSum *const *sums) {
  ValueMap simpler = {.arena = lowering->arena};
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code != OP_TAKE)
      continue;
    Value *part =
        lowering->choices.copies_parts ? NULL : build_factor_part(lowering->kernel, op, sums);
    value_map_set(&simpler, op_result(op), part ? part : try_picks(lowering, op, sums));
  }
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code != OP_TAKE || !value_map_has(&simpler, op_result(op)))
      continue;
    value_replace(op_result(op), value_map_get(&simpler, op_result(op)));
  }
}

void simplify_takes(Lowering *lowering) {
  Kernel *kernel = lowering->kernel;
  if (!lowering_has(lowering, OP_TAKE))
    return;
  const BitSum *const *sums = find_bit_sums(kernel);
  if (!lowering->choices.copies_parts && split_joined_factors(kernel, sums)) {
    ir_simplify(kernel);
    sums = find_bit_sums(kernel);
  }
  replace_takes(lowering, sums);
  ir_simplify(kernel);
}
