// Finds how many neighbouring elements each access may move at once: a piece must be aligned, and
// wholly in range or wholly out. What cannot be proved of a tensor becomes the entry's condition.
#include "backends/common/atomics.h"
#include "backends/common/product.h"
#include "backends/select/select.h"

enum { WORD_BYTES = 4, THIN_ROWS = 32 };

static int within_divisor(const Lowering *lowering, int width, const Value *value) {
  return 1 << smaller(bits_log2(width), lowering->facts[value->id].zero_bits);
}

static int width_of(const Lowering *lowering, const Op *access) {
  const Parameter *tensor = lowering_tensor(lowering, access);
  int last = tensor->rank - 1;
  if (!access->slice.extents[last])
    return 1;
  int width = smaller(strip_width(access->slice.extents[last]),
                      WIDEST_ACCESS / element_info[tensor->element].bytes);
  width = within_divisor(lowering, width, slice_start(access, last));
  if (slice_limit(access, last) != tensor->shape[last])
    width = within_divisor(lowering, width, slice_limit(access, last));
  if (value_is(tensor->shape[last], OP_CONSTANT))
    width = within_divisor(lowering, width, tensor->shape[last]);
  return width;
}

// Beside a product, the pass `adds` may give it to TMA, and otherwise takes the width back.
static bool may_add_by_tma(const Lowering *lowering, const Op *atomic, bool has_dot) {
  return only_adds(atomic) && has_dot && lowering->choices.copy == COPY_TMA;
}

// Whether a block converts a factor for so thin a result that even its rows of scales count.
static bool has_thin_conversion(const Block *block) {
  for (const Op *op = block->first; op; op = op->next) {
    const Product *product = op_product(op);
    if (product && smaller(product->m, product->n) <= THIN_ROWS &&
        (product->factors[DOT_LEFT].conversion_cost || product->factors[DOT_RIGHT].conversion_cost))
      return true;
  }
  return false;
}

// There, a row is asked for the least that cp.async needs.
static void widen_rows(const Lowering *lowering, Block *body) {
  FOR_EACH_OP(op, body) {
    if (op->code != OP_LOAD)
      continue;
    int word = WORD_BYTES / element_info[op_result(op)->type.element].bytes;
    if (op->slice.width < word && width_of(lowering, op) >= word)
      op->slice.width = word;
  }
}

void choose_widths(Lowering *lowering) {
  bool has_dot = lowering_has(lowering, OP_DOT) || lowering_has(lowering, OP_SPARSE_DOT);
  WALK_OPS(op, lowering->kernel->top) {
    if (!op_is(op, ACCESS))
      continue;
    // Beside a product a lone row costs little, so it may not send a launch to the slower entry.
    bool is_minor = has_dot && slice_type(lowering->kernel, &op->slice).rows <= 1;
    op->slice.width =
        lowering->choices.aligned != ALIGNED_NONE && !is_minor ? width_of(lowering, op) : 1;
    if (op->code == OP_ATOMIC && !may_add_by_tma(lowering, op, has_dot))
      op->slice.width = smaller(op->slice.width, widest_atomic(lowering, op));
  }
  if (lowering->choices.aligned == ALIGNED_NONE ||
      !platform_has(lowering->platform, PTX_COPY_ASYNC))
    return;
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_FOR && has_thin_conversion(loop_body(op)))
      widen_rows(lowering, loop_body(op));
  }
}
