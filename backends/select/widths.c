// Finds how many neighbouring elements each access may move at once: a piece must be aligned, and
// wholly in range or wholly out. What cannot be proved of a tensor becomes the entry's condition,
// or, if the entry may not ask for that, is left for an adaptive access to find out.
#include "backends/common/atomics.h"
#include "backends/common/product.h"
#include "backends/select/select.h"

enum { WORD_BYTES = 4, THIN_ROWS = 32 };

static int within_divisor(const Lowering *lowering, int width, const Value *value) {
  return 1 << smaller(bits_log2(width), lowering->facts[value->id].zero_bits);
}

static int element_bytes(const Lowering *lowering, const Op *access) {
  return element_info[lowering_tensor(lowering, access)->element].bytes;
}

// In a tensor that lies as well as can be.
static int widest_piece(const Lowering *lowering, const Op *access) {
  int columns = access->slice.extents[access->slice.rank - 1];
  return columns ? smaller(strip_width(columns), WIDEST_ACCESS / element_bytes(lowering, access))
                 : 1;
}

static int width_of(const Lowering *lowering, const Op *access) {
  const Parameter *tensor = lowering_tensor(lowering, access);
  int last = tensor->rank - 1;
  int aligned =
      lowering_alignment(lowering, access->slice.parameter) / element_bytes(lowering, access);
  int width = smaller(widest_piece(lowering, access), larger(aligned, 1));
  width = within_divisor(lowering, width, slice_start(access, last));
  if (slice_limit(access, last) != tensor->shape[last])
    width = within_divisor(lowering, width, slice_limit(access, last));
  if (value_is(tensor->shape[last], OP_CONSTANT))
    width = within_divisor(lowering, width, tensor->shape[last]);
  return width;
}

// Of an aligned tensor, only a load beside a product adapts, and only if its start or a fixed
// length of the rows leaves it less than cp.async needs. A limit does not count, as TMA can take
// that load.
static bool should_adapt(const Lowering *lowering, const Op *access, bool has_dot) {
  const Parameter *tensor = lowering_tensor(lowering, access);
  int bytes = element_bytes(lowering, access), widest = widest_piece(lowering, access);
  if (access->code == OP_ATOMIC || access->slice.width == widest || widest * bytes < WORD_BYTES)
    return false;
  if (lowering_alignment(lowering, access->slice.parameter) < widest * bytes)
    return true;
  const Value *length = tensor->shape[tensor->rank - 1];
  int width = within_divisor(lowering, widest, slice_start(access, tensor->rank - 1));
  if (value_is(length, OP_CONSTANT))
    width = within_divisor(lowering, width, length);
  return has_dot && access->code == OP_LOAD && width * bytes < WORD_BYTES;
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
    if (op->code != OP_LOAD || access_adapts(op))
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
    op->slice.width = is_minor ? 1 : width_of(lowering, op);
    if (!is_minor && !lowering->choices.never_adapts && should_adapt(lowering, op, has_dot)) {
      op->slice.sure_width = op->slice.width;
      op->slice.width = widest_piece(lowering, op);
    }
    if (op->code == OP_ATOMIC && !may_add_by_tma(lowering, op, has_dot))
      op->slice.width = smaller(op->slice.width, widest_atomic(lowering, op));
  }
  if (!platform_has(lowering->platform, PTX_COPY_ASYNC))
    return;
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_FOR && has_thin_conversion(loop_body(op)))
      widen_rows(lowering, loop_body(op));
  }
}
