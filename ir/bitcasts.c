// Gives a tensor the type that all its loads are bitcast to, so that they can go straight to shared
// memory. With `w: u8[N, K]`:
//
//     bitcast(e4m3, w[j +: 64, k +: 64])   =>   a load of `w: e4m3[N, K]`
#include "ir/passes.h"

// Whether an op gives the bits of its operand, as another type.
static bool keeps_bits(const Op *op) {
  if (op->code != OP_BITCAST && op->code != OP_CAST)
    return false;
  Element from = op_operand(op, 0)->type.element, to = op_result(op)->type.element;
  if (element_is_packed(from) || from == ELEMENT_BOOL || to == ELEMENT_BOOL)
    return false;
  bool are_integers = !element_info[from].is_float && !element_info[to].is_float;
  return op->code == OP_BITCAST ||
         (are_integers && element_info[from].bits == element_info[to].bits);
}

// What the only user of a value makes of it, if that keeps its bits; else null.
static Value *next_with_same_bits(const Value *value) {
  const Op *user = value->use_count == 1 ? value->uses->user : NULL;
  return user && (user->code == OP_TRANSPOSE || keeps_bits(user)) ? op_result(user) : NULL;
}

static Element element_in_use(const Value *loaded) {
  while (next_with_same_bits(loaded))
    loaded = next_with_same_bits(loaded);
  return loaded->type.element;
}

// The one type that is wanted of a tensor; or else its own.
static Element wanted_element(const Kernel *kernel, int parameter) {
  Element own = kernel->parameters.items[parameter].element, wanted = own;
  WALK_OPS(op, kernel->top) {
    if (!op_is(op, ACCESS) || op->slice.parameter != parameter)
      continue;
    Element element = element_in_use(op_result(op));
    if (element == own || (wanted != own && element != wanted))
      return own;
    wanted = element;
  }
  return wanted;
}

// The bitcasts become casts that change nothing, which simplifying removes.
static void retype_load(Value *value, Element element) {
  while (value) {
    Value *next = next_with_same_bits(value);
    value->type.element = element;
    if (value_is(value, OP_BITCAST))
      value->op->code = OP_CAST;
    value = next;
  }
}

static void retype_tensor(Kernel *kernel, int parameter, Element element) {
  kernel->parameters.items[parameter].element = element;
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_LOAD && op->slice.parameter == parameter)
      retype_load(op_result(op), element);
  }
  ir_simplify(kernel);
}

void ir_absorb_bitcasts(Kernel *kernel) {
  if (!block_has(kernel->top, OP_BITCAST))
    return;
  for (int i = 0; i < kernel->parameters.count; i++) {
    if (kernel->parameters.items[i].direction != DIRECTION_IN)
      continue;
    Element element = wanted_element(kernel, i);
    if (element != kernel->parameters.items[i].element)
      retype_tensor(kernel, i, element);
  }
}
