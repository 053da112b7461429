#include "backends/select/parts.h"

#include "ir/build_tiles.h"

enum { LEAST_DEPTH = 16, LEAST_DEPTH_BYTES = 32 }; // What every matrix instruction can take.

static int least_depth(Element element) {
  return larger(LEAST_DEPTH, LEAST_DEPTH_BYTES / element_info[element].bytes);
}

static Value *build_part(Builder *at, Value *tile, Type type, Coordinate origin) {
  Value *rows = build_with(at, OP_ADD, build_numbers_along(at, type, 0), coordinate_row(origin));
  Value *columns =
      build_with(at, OP_ADD, build_numbers_along(at, type, 1), coordinate_column(origin));
  return build_take(at, tile, rows, columns);
}

// ---- Parts of loaded tiles

bool is_only_a_factor(const Value *tile) {
  FOR_EACH_USE (use, tile) {
    bool is_factor = op_is(use->user, ANY_DOT) && use->operand < DOT_FACTOR_COUNT;
    if (!is_factor && !(use->user->code == OP_TRANSPOSE && is_only_a_factor(op_result(use->user))))
      return false;
  }
  return true;
}

// Its coordinates must share no bit with its origin, and the source's buffer must be cut no finer
// than an instruction can read.
static bool is_aligned_along(const Op *take, const BitSum *positions, int axis) {
  Type part = op_result(take)->type;
  int extent = type_extent(part, axis), whole = type_extent(take_source(take)->type, axis);
  return positions && !positions->has_offset && bit_sum_counts_along(positions, part, axis) &&
         bit_sum_is_below(positions, part, whole) &&
         positions->constant % bits_ceiling(extent) == 0 &&
         strip_width(whole) >= smaller(strip_width(extent), least_depth(part.element));
}

Value *build_factor_part(Kernel *kernel, Op *take, const BitSum *const *sums) {
  Value *load = value_untransposed(take_source(take));
  const BitSum *rows = sums[take_positions(take, 0)->id];
  const BitSum *columns = sums[take_positions(take, 1)->id];
  if (!type_is_tile(op_result(take)->type) || !value_is(load, OP_LOAD) ||
      !is_only_a_factor(op_result(take)) || !is_aligned_along(take, rows, 0) ||
      !is_aligned_along(take, columns, 1))
    return NULL;
  Type type = op_result(take)->type;
  Coordinate origin = ROW(rows->constant) | COLUMN(columns->constant);
  bool is_transposed = load != take_source(take);
  if (is_transposed) {
    type = (Type){type.element, type.columns, type.rows};
    origin = coordinate_transpose(origin);
  }
  Builder at = builder_before(kernel, take);
  Value *part = build_part(&at, load, type, origin);
  part->op->take = (Take){.is_part = true, .origin = origin};
  return is_transposed ? build_transpose(&at, part) : part;
}

// ---- Joined factors

typedef struct Splitter {
  Builder at;
  const BitSum *const *sums;
  int known_values; // Those that have an entry in `sums`.
} Splitter;

typedef struct Pieces {
  Value *first, *second; // Null if the tile is not joined.
} Pieces;

// Whether a take puts its source at `first` along an axis, as it is. Elsewhere it may give
// anything.
static bool places_source(const Splitter *splitter, const Value *tile, int axis, int first) {
  if (!value_is(tile, OP_TAKE))
    return false;
  Type source = take_source(tile->op)->type;
  const BitSum *along = splitter->sums[take_positions(tile->op, axis)->id];
  const BitSum *across = splitter->sums[take_positions(tile->op, 1 - axis)->id];
  if (!along || along->has_offset || bit_sum_bits(along) & coordinate_axis(1 - axis) || !across ||
      across->has_offset || across->constant || !bit_sum_counts_along(across, source, 1 - axis) ||
      type_extent(source, 1 - axis) != type_extent(tile->type, 1 - axis))
    return false;
  for (int i = 0; i < type_extent(source, axis); i++)
    if (bit_sum_at(along, coordinate_on(axis, first + i)) != i)
      return false;
  return true;
}

// Undoes what the checker makes of `concat`: where(position < seam, take(first), take(second)).
static Pieces find_pieces(const Splitter *splitter, const Value *tile, int axis) {
  if (tile->id >= splitter->known_values || !value_is(tile, OP_SELECT))
    return (Pieces){0};
  const Value *is_first = value_unbroadcast(op_operand(tile->op, 0));
  if (!value_is(is_first, OP_LESS))
    return (Pieces){0};
  const BitSum *positions = splitter->sums[op_operand(is_first->op, 0)->id];
  if (!positions || positions->has_offset || positions->constant ||
      !bit_sum_counts_along(positions, tile->type, axis))
    return (Pieces){0};
  const Value *placed_first = op_operand(tile->op, 1), *placed_second = op_operand(tile->op, 2);
  if (!places_source(splitter, placed_first, axis, 0))
    return (Pieces){0};
  Value *first = take_source(placed_first->op);
  int seam = type_extent(first->type, axis);
  if (!value_is_number(op_operand(is_first->op, 1), seam) ||
      !places_source(splitter, placed_second, axis, seam))
    return (Pieces){0};
  Value *second = take_source(placed_second->op);
  bool fill_tile = seam + type_extent(second->type, axis) == type_extent(tile->type, axis);
  return fill_tile ? (Pieces){first, second} : (Pieces){0};
}

static int depth_axis(DotOperand factor) {
  return factor == DOT_LEFT ? 1 : 0;
}

// The pieces may lie beneath the factor's transposition.
static Pieces find_factor_pieces(const Splitter *splitter, Value *tile, DotOperand factor) {
  bool is_transposed = value_is(tile, OP_TRANSPOSE);
  return find_pieces(splitter, value_untransposed(tile), depth_axis(factor) ^ is_transposed);
}

// Where a factor is best split; 0 if nowhere.
static int find_seam(const Splitter *splitter, Value *tile, DotOperand factor) {
  Pieces pieces = find_factor_pieces(splitter, tile, factor);
  if (!pieces.first || !(value_is(value_untransposed(pieces.first), OP_LOAD) ||
                         value_is(value_untransposed(pieces.second), OP_LOAD)))
    return 0;
  int axis = depth_axis(factor) ^ value_is(tile, OP_TRANSPOSE);
  int seam = type_extent(pieces.first->type, axis), rest = type_extent(pieces.second->type, axis);
  int least = least_depth(tile->type.element);
  // The other factor's parts must be aligned.
  return seam % least == 0 && rest % least == 0 && seam % bits_ceiling(rest) == 0 ? seam : 0;
}

static Pieces split_factor(Splitter *splitter, Value *tile, DotOperand factor, int seam) {
  Builder *at = &splitter->at;
  int axis = depth_axis(factor);
  bool is_transposed = value_is(tile, OP_TRANSPOSE);
  Pieces pieces = find_factor_pieces(splitter, tile, factor);
  if (pieces.first && type_extent(pieces.first->type, axis ^ is_transposed) == seam) {
    if (!is_transposed)
      return pieces;
    Value *first = build_transpose(at, pieces.first);
    return (Pieces){first, build_transpose(at, pieces.second)};
  }
  Type rest = type_resized(tile->type, axis, type_extent(tile->type, axis) - seam);
  Value *first = build_part(at, tile, type_resized(tile->type, axis, seam), 0);
  return (Pieces){first, build_part(at, tile, rest, coordinate_on(axis, seam))};
}

// A dot that accumulates in f16 would round once more.
static bool split_dot(Splitter *splitter, Op *dot) {
  int seam = find_seam(splitter, dot_right(dot), DOT_RIGHT);
  if (!seam)
    seam = find_seam(splitter, dot_left(dot), DOT_LEFT);
  Type type = op_result(dot)->type;
  if (!seam || type.element == ELEMENT_F16 || value_is(dot_left(dot), OP_EXPAND))
    return false;
  Pieces left = split_factor(splitter, dot_left(dot), DOT_LEFT, seam);
  Pieces right = split_factor(splitter, dot_right(dot), DOT_RIGHT, seam);
  Value *sum = build(&splitter->at, OP_DOT, type, left.first, right.first, dot_accumulator(dot));
  op_set_operand(dot, DOT_LEFT, left.second);
  op_set_operand(dot, DOT_RIGHT, right.second);
  op_set_operand(dot, DOT_ACCUMULATOR, sum);
  return true;
}

bool split_joined_factors(Kernel *kernel, const BitSum *const *sums) {
  Splitter splitter = {.sums = sums, .known_values = kernel->value_count};
  bool has_split = false;
  WALK_OPS(op, kernel->top) {
    if (op->code != OP_DOT)
      continue;
    splitter.at = builder_before(kernel, op);
    has_split |= split_dot(&splitter, op);
  }
  return has_split;
}
