#include "backends/select/parts.h"

#include "ir/build_tiles.h"

enum { LEAST_DEPTH = 16, LEAST_DEPTH_BYTES = 32 }; // What every dense instruction can take.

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

// A sparse one reads twice as deep, which may be across a buffer's panels.
static bool is_dense_dot(const Op *op) {
  return op->code == OP_DOT && !value_is(dot_left(op), OP_EXPAND);
}

bool is_only_a_factor(const Value *tile) {
  FOR_EACH_USE (use, tile) {
    bool is_factor = is_dense_dot(use->user) && use->operand < DOT_FACTOR_COUNT;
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
  if (!value_is(tile, OP_SELECT))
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

// Where a factor is joined along k; 0 if it is not.
static int seam_of(const Splitter *splitter, Value *tile, DotOperand factor) {
  const Value *first = find_factor_pieces(splitter, tile, factor).first;
  return first ? type_extent(first->type, depth_axis(factor) ^ value_is(tile, OP_TRANSPOSE)) : 0;
}

static bool is_loaded(Value *tile) {
  return value_is(value_untransposed(tile), OP_LOAD);
}

// It pays if two loaded tiles would be joined for each product, and the other factor falls into
// aligned parts for nothing.
static bool pays_to_split(const Splitter *splitter, const Op *dot, DotOperand factor) {
  Value *tile = op_operand(dot, factor), *other = op_operand(dot, other_factor(factor));
  Pieces pieces = find_factor_pieces(splitter, tile, factor);
  if (!pieces.first || !is_loaded(pieces.first) || !is_loaded(pieces.second) ||
      value_block(tile) != dot->block)
    return false;
  int seam = seam_of(splitter, tile, factor), rest = dot_left(dot)->type.columns - seam;
  int least = least_depth(tile->type.element);
  if (seam % least || rest % least || seam % bits_ceiling(rest))
    return false;
  return is_loaded(other) || value_block(other) != dot->block ||
         seam_of(splitter, other, other_factor(factor)) == seam;
}

static Pieces split_factor(Splitter *splitter, Value *tile, DotOperand factor, int seam) {
  Builder *at = &splitter->at;
  int axis = depth_axis(factor);
  if (seam_of(splitter, tile, factor) == seam) {
    Pieces pieces = find_factor_pieces(splitter, tile, factor);
    if (!value_is(tile, OP_TRANSPOSE))
      return pieces;
    Value *first = build_transpose(at, pieces.first);
    return (Pieces){first, build_transpose(at, pieces.second)};
  }
  Type rest = type_resized(tile->type, axis, type_extent(tile->type, axis) - seam);
  Value *first = build_part(at, tile, type_resized(tile->type, axis, seam), 0);
  return (Pieces){first, build_part(at, tile, rest, coordinate_on(axis, seam))};
}

static void split_dot(Splitter *splitter, Op *dot, int seam) {
  Type type = op_result(dot)->type;
  Pieces left = split_factor(splitter, dot_left(dot), DOT_LEFT, seam);
  Pieces right = split_factor(splitter, dot_right(dot), DOT_RIGHT, seam);
  Value *sum = build(&splitter->at, OP_DOT, type, left.first, right.first, dot_accumulator(dot));
  op_set_operand(dot, DOT_LEFT, left.second);
  op_set_operand(dot, DOT_RIGHT, right.second);
  op_set_operand(dot, DOT_ACCUMULATOR, sum);
}

bool split_joined_factors(Kernel *kernel, const BitSum *const *sums) {
  Splitter splitter = {.sums = sums};
  bool has_split = false;
  WALK_OPS(op, kernel->top) {
    if (!is_dense_dot(op) || op_result(op)->type.element == ELEMENT_F16) // It would round twice.
      continue;
    DotOperand joined = pays_to_split(&splitter, op, DOT_RIGHT) ? DOT_RIGHT : DOT_LEFT;
    if (!pays_to_split(&splitter, op, joined))
      continue;
    splitter.at = builder_before(kernel, op);
    split_dot(&splitter, op, seam_of(&splitter, op_operand(op, joined), joined));
    has_split = true;
  }
  return has_split;
}
