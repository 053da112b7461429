// Swaps the factors of a loop's dots where a converted one (converted.h) is better off on the left:
// if the instruction takes only that from registers, or would pad the result's few rows. The loop
// then carries the transposed sum, and the transpositions that remain only rename registers:
//
//     for ... {                            for ... {
//       sum = dot(x, f16(w), sum)    =>      turned = dot(transpose(f16(w)), transpose(x), turned)
//     }                                    }
//                                          sum = transpose(turned)
//
// The dots of a block are swapped all or none, since their results usually meet.
#include "backends/select/context.h"
#include "backends/select/converted.h"
#include "backends/select/query.h"
#include "backends/select/select.h"
#include "ir/build_tiles.h"

typedef struct Swapper {
  Lowering *lowering;
  int old_value_count;
  bool keeps_rows;
} Swapper;

// ---- Whether to swap

static MatrixQuery swapped_query(MatrixQuery query) {
  MatrixQuery swapped = query;
  swapped.m = query.n;
  swapped.n = query.m;
  swapped.left = query.right;
  swapped.right = query.left;
  return swapped;
}

// Whether each warp gets rows of its own, so that none repeats another's left factor.
static bool has_rows_for_all(const MatrixInstruction *row, const MatrixQuery *query) {
  int groups = query->warps * WARP_SIZE >> row->left.fragment.threads.count;
  return query->m >= groups * row->m;
}

// What a swap would do for a dot.
typedef struct Verdict {
  bool is_harmful;
  ReasonKind gain;
} Verdict;

static Verdict judge(const Lowering *lowering, const Op *dot) {
  MatrixQuery query = dot_query(lowering, dot), swapped = swapped_query(query);
  int left_cost = find_conversion(lowering, dot, DOT_LEFT).cost;
  int right_cost = find_conversion(lowering, dot, DOT_RIGHT).cost;
  if (query_is_sparse(&query) || left_cost > right_cost)
    return (Verdict){.is_harmful = true};
  const MatrixInstruction *row = matrix_select(&query), *other = matrix_select(&swapped);
  const Target *target = lowering->platform.target;
  if (!row || !other || matrix_rate(other, target) < matrix_rate(row, target))
    return (Verdict){.is_harmful = true};
  if (right_cost == left_cost || !matrix_uses_tensor_cores(other) ||
      !(other->left.storages & IN_REGISTERS) || !has_rows_for_all(other, &swapped))
    return (Verdict){0};
  if (!(row->right.storages & IN_REGISTERS))
    return (Verdict){.gain = REASON_ONLY_LEFT_IN_REGISTERS};
  bool pads_less = query.m < row->m && other->n < row->m;
  return (Verdict){.gain = pads_less || other != row ? REASON_FEW_ROWS : REASON_NONE};
}

static bool should_swap(const Swapper *swapper, const Block *block) {
  Lowering *lowering = swapper->lowering;
  const Op *gainer = NULL;
  ReasonKind gain = REASON_NONE;
  bool has_conversion = false;
  for (const Op *op = block->first; op; op = op->next)
    has_conversion |= op->code == OP_DOT && find_conversion(lowering, op, DOT_RIGHT).cost;
  for (const Op *op = block->first; op && has_conversion; op = op->next) {
    Verdict verdict = op->code == OP_DOT ? judge(lowering, op) : (Verdict){0};
    if (verdict.is_harmful)
      return false;
    if (verdict.gain != REASON_NONE) {
      gainer = op;
      gain = verdict.gain;
    }
  }
  if (!gainer)
    return false;
  if (swapper->keeps_rows)
    return decline(lowering, gainer, SUBJECT_SWAP, REASON_ROWS_ARE_READ);
  REMARK(lowering, REMARK_APPLIED, gainer->location, {.kind = SUBJECT_SWAP}, {.kind = gain});
  return true;
}

// ---- Swapping

static Type turned_type(Type type) {
  return (Type){type.element, type.columns, type.rows};
}

// Beside the tile's definition, which may be outside a loop.
static Value *turn(Kernel *kernel, Value *tile) {
  if (value_is(tile, OP_TRANSPOSE))
    return op_operand(tile->op, 0);
  Builder after = builder_after_value(kernel, tile);
  if (value_constant(tile))
    return build_number(&after, turned_type(tile->type), value_constant(tile)->number);
  return build_transpose(&after, tile);
}

// The value becomes its own transpose, and its users get that transposed back.
static void turn_in_place(Kernel *kernel, Value *tile) {
  tile->type = turned_type(tile->type);
  Builder after = builder_after_value(kernel, tile);
  value_replace(tile, build_transpose(&after, tile));
}

static void swap_dot(Kernel *kernel, Op *dot) {
  Value *left = dot_left(dot);
  op_set_operand(dot, DOT_LEFT, turn(kernel, dot_right(dot)));
  op_set_operand(dot, DOT_RIGHT, turn(kernel, left));
  op_set_operand(dot, DOT_ACCUMULATOR, turn(kernel, dot_accumulator(dot)));
  turn_in_place(kernel, op_result(dot));
}

static bool yields_turned_sum(const Swapper *swapper, const Op *op, int index) {
  FOR_EACH_REGION (region, op) {
    const Value *yielded = region_yielded(region, index);
    if (yielded->id >= swapper->old_value_count && value_is(yielded, OP_TRANSPOSE))
      return true;
  }
  return false;
}

// Moves the transposition of a result out of a loop or a branch.
static void turn_result(Kernel *kernel, Op *op, int index) {
  FOR_EACH_REGION (region, op) {
    op_set_operand(region_yield(region), index, turn(kernel, region_yielded(region, index)));
  }
  if (op->code == OP_FOR) {
    Carried carried = loop_carried(op, index);
    loop_set_initial(op, index, turn(kernel, carried.initial));
    turn_in_place(kernel, carried.current);
  }
  turn_in_place(kernel, op->results.items[index]);
}

static void swap_in(const Swapper *swapper, Block *block) {
  Kernel *kernel = swapper->lowering->kernel;
  bool swaps = should_swap(swapper, block);
  FOR_EACH_OP(op, block) {
    if (swaps && op->code == OP_DOT)
      swap_dot(kernel, op);
    FOR_EACH_REGION (region, op) {
      swap_in(swapper, region);
    }
    for (int i = 0; i < op->results.count; i++)
      if (yields_turned_sum(swapper, op, i))
        turn_result(kernel, op, i);
  }
}

void swap_factors(Lowering *lowering) {
  if (!lowering_uses(lowering, SCHEDULE_SWAP))
    return;
  Kernel *kernel = lowering->kernel;
  Swapper swapper = {lowering, kernel->value_count, wants_whole_rows(kernel)};
  swap_in(&swapper, kernel->top);
  if (kernel->value_count > swapper.old_value_count)
    ir_simplify(kernel);
}
