// Recognises converted factors, by a short walk back from the dot, and finds out from a trial
// arrangement which of them can stay in registers.
#include "backends/select/converted.h"

#include "backends/common/relabel.h"
#include "backends/select/parts.h"

enum { MOST_TILES = 128, FUNCTION_COST = 8, E4M3_COST = 3, NARROW_READ_COST = 2 };

// A tile on the way to a factor, and whether the factor sees it transposed.
typedef struct Link {
  const Value *tile;
  bool is_transposed;
} Link;

typedef struct Chain {
  Link links[MOST_TILES];
  int count;
} Chain;

static bool is_in_loop(const Op *op) {
  const Op *owner = op->block->owner;
  while (owner && owner->code != OP_FOR)
    owner = owner->block->owner;
  return owner != NULL;
}

// Whether all its users want the factor in one layout. Otherwise it is cheaper to share it once.
static bool serves_like_factors(const Op *dot, DotOperand factor) {
  const Value *tile = op_operand(dot, factor);
  if (value_is(tile, OP_TRANSPOSE) && op_operand(tile->op, 0)->use_count > 1)
    return false;
  FOR_EACH_USE (use, tile) {
    if (use->user->code != OP_DOT || use->operand != (int)factor ||
        !type_equal(op_result(use->user)->type, op_result(dot)->type))
      return false;
  }
  return true;
}

// False if there is no room.
static bool add_link(Chain *chain, Link link) {
  for (int i = 0; i < chain->count; i++)
    if (chain->links[i].tile == link.tile)
      return true;
  if (chain->count == MOST_TILES)
    return false;
  chain->links[chain->count++] = link;
  return true;
}

// What is broadcast is too small to matter, wherever it comes from.
static bool add_operands(Chain *chain, Link link) {
  const Op *op = link.tile->op;
  if (op->code == OP_LOAD || op->code == OP_BROADCAST || op->code == OP_IOTA)
    return true;
  if (!op_is(op, ELEMENTWISE) && op->code != OP_TRANSPOSE && op->code != OP_PICK &&
      op->code != OP_TAKE)
    return false;
  link.is_transposed ^= op->code == OP_TRANSPOSE;
  for (int i = 0; i < (op->code == OP_TAKE ? TAKE_ROWS : op->operands.count); i++)
    if (!add_link(chain, (Link){op_operand(op, i), link.is_transposed}))
      return false;
  return true;
}

static int cost_of(const Op *op) {
  if (op_is(op, FUNCTION) || op->code == OP_DIVIDE)
    return FUNCTION_COST;
  if (op->code == OP_CAST && op_operand(op, 0)->type.element == ELEMENT_E4M3)
    return E4M3_COST;
  return op_is(op, ELEMENTWISE) || op->code == OP_PICK || op->code == OP_TAKE ? 1 : 0;
}

// Along k, ldmatrix cannot read a tile that is narrower than the factor.
static void add_source(Conversion *conversion, Link load, const Op *dot, DotOperand factor) {
  int bits = element_info[load.tile->type.element].bits;
  bool lies_along_k = factor_major(factor, load.is_transposed) == K_MAJOR;
  conversion->source_run = larger(conversion->source_run, lies_along_k ? 1 : larger(16 / bits, 1));
  if (lies_along_k && bits < element_info[op_operand(dot, factor)->type.element].bits)
    conversion->cost += NARROW_READ_COST;
}

// A lone row or column can stay in registers.
static int staged_bytes(const Value *tile) {
  Type type = tile->type;
  bool is_line = type.rows == 1 || type.columns == 1;
  return is_line ? 0 : type.rows * type.columns * element_info[type.element].bytes;
}

bool loads_run_ahead(const Lowering *lowering) {
  return lowering->choices.copy >= COPY_ASYNC && lowering->choices.stages > 1;
}

Conversion find_conversion(const Lowering *lowering, const Op *dot, DotOperand factor) {
  if (!is_in_loop(dot) || !serves_like_factors(dot, factor) ||
      value_is_factor_part(value_untransposed(op_operand(dot, factor))))
    return (Conversion){0};
  Chain chain;
  chain.count = 0;
  add_link(&chain, (Link){op_operand(dot, factor), false});
  Conversion conversion = {0};
  int64_t raw_bytes = 0;
  for (int i = 0; i < chain.count; i++) {
    Link link = chain.links[i];
    if (value_block(link.tile) != dot->block)
      continue;
    if (!link.tile->op || !add_operands(&chain, link))
      return (Conversion){0};
    conversion.cost += cost_of(link.tile->op);
    if (value_is(link.tile, OP_LOAD)) {
      add_source(&conversion, link, dot, factor);
      raw_bytes += staged_bytes(link.tile);
    }
  }
  // Unless they run ahead there anyway, raw tiles must not take more shared memory than the factor.
  bool has_room = loads_run_ahead(lowering) || raw_bytes <= staged_bytes(op_operand(dot, factor));
  return conversion.source_run && has_room ? conversion : (Conversion){0};
}

// The code for a factor in registers cannot be a loop, so it grows with a thread's elements.
static bool can_stay_in_registers(const Product *product, DotOperand factor) {
  enum { MOST_ELEMENTS = 512 };
  if (product->factors[factor].is_shared)
    return false;
  Layout layout = product_layout(product, factor);
  return layout_size(&layout) <= MOST_ELEMENTS;
}

// Arranges a copy of the product, after giving up the conversions that it would share anyway.
static Product try_conversions(Product *product, const DotContext *context) {
  for (;;) {
    Product trial = *product;
    product->family->arrange(&trial, context);
    bool has_given_up = false;
    for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++)
      if (product->factors[factor].conversion_cost && !can_stay_in_registers(&trial, factor)) {
        product->factors[factor].conversion_cost = 0;
        has_given_up = true;
      }
    if (!has_given_up)
      return trial;
  }
}

void choose_conversions(const Lowering *lowering, const Op *dot, Product *product,
                        const DotContext *context) {
  if (dot->code != OP_DOT)
    return;
  Conversion left = find_conversion(lowering, dot, DOT_LEFT),
             right = find_conversion(lowering, dot, DOT_RIGHT);
  if (!left.cost && !right.cost)
    return;
  product->factors[DOT_LEFT].conversion_cost = left.cost;
  product->factors[DOT_RIGHT].conversion_cost = right.cost;
  Product trial = try_conversions(product, context);

  const MatrixInstruction *row = product->instruction;
  if (element_info[row->left.element].bytes != 2)
    return;
  // A later product would want the rows as they were.
  if (product->factors[DOT_LEFT].conversion_cost && left.source_run > 1 && !context->keeps_rows)
    product_pair_rows(product, context);
  int run = smaller(right.source_run, strip_width(product_warp_extent(&trial, DOT_RIGHT)) / row->n);
  if (product->factors[DOT_RIGHT].conversion_cost && run > 1)
    product_space_columns(product, context, run);
}

void explain_conversions(Lowering *lowering, const Op *dot) {
  const Product *product = op_product(dot);
  const MatrixInstruction *row = product->instruction;
  if (dot->code != OP_DOT || !matrix_uses_tensor_cores(row) || !(row->left.storages & IN_REGISTERS))
    return;
  for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++) {
    Location location =
        op_operand(dot, factor)->op ? op_operand(dot, factor)->op->location : dot->location;
    bool takes_registers = row->operands[factor].storages & IN_REGISTERS;
    if (product->factors[factor].conversion_cost)
      REMARK(lowering, REMARK_APPLIED, location, {.kind = SUBJECT_CONVERSION});
    else if (find_conversion(lowering, dot, factor).cost)
      REMARK(lowering, REMARK_DECLINED, location, {.kind = SUBJECT_CONVERSION},
             {.kind = takes_registers ? REASON_WARPS_WOULD_REPEAT : REASON_ONLY_LEFT_IN_REGISTERS});
  }
}
