// Starts a product. It is one piece of assembly, from its fence to its commit, so that LLVM can put
// no access to the accumulators in between.
#include "backends/families/wgmma/descriptors.h"
#include "backends/families/wgmma/family.h"
#include "backends/families/wgmma/left.h"
#include "backends/llvm/products.h"
#include "backends/llvm/words.h"

// A thread's sums in the order of the instructions' operand lists, one instruction after another.
typedef struct SumOrder {
  LinearMap coordinates; // Of each place in that order.
  int per_instruction;
} SumOrder;

static SumOrder order_sums(const Product *product) {
  LinearMap order = product->instruction->accumulator.fragment.registers;
  for (int column = product->instruction->n; column < product->instruction_n; column *= 2)
    linear_append(&order, COLUMN(column));
  int per_instruction = 1 << order.count;
  LinearMap repeats = linear_spread(product->result.registers & ~linear_reach(&order));
  for (int i = 0; i < repeats.count; i++)
    linear_append(&order, repeats.images[i]);
  return (SumOrder){order, per_instruction};
}

// Whether to add to the accumulator; for floats, the factors' signs; and for each factor in shared
// memory that may lie either way, whether it is transposed.
static void append_modes(Assembly *assembly, const Op *dot, bool adds) {
  const MatrixInstruction *row = op_product(dot)->instruction;
  assembly_append(assembly, ", %d", adds);
  if (element_info[row->left.element].is_float)
    assembly_append(assembly, ", 1, 1");
  for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++)
    if (value_is_shared(op_operand(dot, factor)) && row->operands[factor].major == ANY_MAJOR)
      assembly_append(assembly, ", %d", !wgmma_is_k_major(dot, factor));
  assembly_append(assembly, ";");
}

// The factors, and any indices, of the instruction for the result at `at` and this step of k.
static void append_factors(Assembly *assembly, const Op *dot, const FactorDescriptors *descriptors,
                           Coordinate at, int k) {
  Emitter *emitter = assembly->emitter;
  const Product *product = op_product(dot);
  Coordinate in_left = (at & ALL_ROWS) | product_depth(product, DOT_LEFT, k);
  Coordinate in_right = (at & ALL_COLUMNS) | product_depth(product, DOT_RIGHT, k);
  if (value_is_shared(dot_left(dot)))
    assembly_append(assembly, "%v", wgmma_descriptor_at(emitter, &descriptors[DOT_LEFT], in_left));
  else
    wgmma_append_left(assembly, dot, at, k);
  assembly_append(assembly, ", %v",
                  wgmma_descriptor_at(emitter, &descriptors[DOT_RIGHT], in_right));
  if (matrix_is_sparse(product->instruction))
    assembly_append(assembly, ", %v, 0", gather_indices(emitter, dot, at & ALL_ROWS, k));
}

static void add_instructions(Assembly *assembly, const Op *dot, const SumOrder *order) {
  const Product *product = op_product(dot);
  FactorDescriptors descriptors[DOT_FACTOR_COUNT] = {0};
  for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++)
    if (value_is_shared(op_operand(dot, factor)))
      descriptors[factor] = wgmma_describe(assembly->emitter, dot, factor);
  int sum_count = layout_size(&product->result);
  int sums_per_word = sum_count / assembly->result_count;
  for (int k = 0; k < product->k; k += product->instruction->k)
    for (int first = 0; first < sum_count; first += order->per_instruction) {
      assembly_add_matrix(assembly, product, "\n\t\t%o,\n\t\t", first / sums_per_word,
                          order->per_instruction / sums_per_word);
      Coordinate at = linear_apply(&order->coordinates, (uint32_t)first);
      append_factors(assembly, dot, descriptors, at, k);
      append_modes(assembly, dot, k > 0 || assembly->initial);
    }
}

static void add_group(Assembly *assembly, const Op *dot, const SumOrder *order) {
  bool copies_left = !value_is_shared(dot_left(dot));
  if (copies_left) {
    assembly_append(assembly, "{");
    wgmma_copy_left(assembly, dot);
  }
  assembly_add(assembly, NULL, PTX_WGMMA_FENCE, ";");
  add_instructions(assembly, dot, order);
  assembly_add(assembly, NULL, PTX_WGMMA_COMMIT, ";");
  if (copies_left)
    assembly_append(assembly, "\n\t}");
}

void wgmma_emit_dot(Emitter *emitter, const Op *dot) {
  const Layout *layout = &op_product(dot)->result;
  const Value *accumulator = dot_accumulator(dot);
  SumOrder order = order_sums(op_product(dot));
  WordFormat format = word_format(emitter, accumulator->type.element, layout_size(layout));
  Ref *sums = ARENA_ARRAY(emitter->arena, Ref, format.count);
  Ref *words = ARENA_ARRAY(emitter->arena, Ref, format.word_count);
  gather_fragment(layout, registers_of(emitter, accumulator), &order.coordinates, 0, sums);
  words_pack(emitter, &format, sums, words);

  const Ref *initial = value_is_number(accumulator, 0) ? NULL : words;
  Assembly assembly = assembly_begin(emitter, format.word, format.word_count, initial);
  add_group(&assembly, dot, &order);
  assembly_finish(&assembly, words);

  words_unpack(emitter, &format, words, sums);
  scatter_fragment(layout, define_registers(emitter, op_result(dot)), &order.coordinates, 0, sums);
}
