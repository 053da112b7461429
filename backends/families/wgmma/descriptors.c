// Builds descriptors, as the PTX manual's "Matrix Descriptor Format" has them.
#include "backends/families/wgmma/descriptors.h"

#include "backends/llvm/assembly.h"
#include "backends/llvm/shared.h"

// Addresses and offsets count units of 16 bytes.
enum {
  ADDRESS_MASK = 0x3FFFF,
  UNIT_BITS = 4,
  LEADING_SHIFT = 16,
  SWIZZLE_SHIFT = 30, // In the high word, which starts with the stride.
  CORE_ROWS = 8
};

// From a warp's number to the bytes at which its warpgroup's part of a factor starts.
static LinearMap warpgroup_offsets(const Product *product, DotOperand factor,
                                   const LinearMap *offsets) {
  const LinearMap *threads = &product->result.threads;
  int warpgroup_thread_bits = product->instruction->accumulator.fragment.threads.count;
  LinearMap warps = {0};
  for (int bit = LANE_BITS; bit < threads->count; bit++) {
    Coordinate step = threads->images[bit] & factor_result_bits(factor);
    linear_append(&warps, bit < warpgroup_thread_bits ? 0 : linear_apply(offsets, step));
  }
  return warps;
}

static Ref warpgroup_address(Emitter *emitter, const Op *dot, DotOperand factor,
                             const LinearMap *offsets) {
  LLVMBuilderRef builder = emitter->builder;
  LinearMap warps = warpgroup_offsets(op_product(dot), factor, offsets);
  Ref offset =
      emit_closed_offset(emitter, op_operand(dot, factor)->buffer->gap, linear_reach(&warps),
                         emit_linear(emitter, &warps, emitter->warp));
  if (emitter->lowering->entry.cluster > 1 || emitter->lowering->entry.can_split) {
    // The high bits of addresses then hold the block's rank.
    Ref rank = LLVMBuildAnd(builder, emitter->shared, emit_int(emitter, ~ADDRESS_MASK), "");
    offset = LLVMBuildSub(builder, offset, rank, "");
  }
  return LLVMBuildAdd(builder, scalar_of(emitter, op_operand(dot, factor)), offset, "");
}

// The leading offset leads to the next panel; a k-major instruction stays within one.
static int leading_field(const Buffer *buffer, bool is_k_major) {
  int units = is_k_major ? 1 : buffer->type.rows * buffer->panels.row_bytes >> UNIT_BITS;
  return units << LEADING_SHIFT;
}

static uint32_t high_word(const Buffer *buffer) {
  uint32_t stride = CORE_ROWS * buffer->panels.row_bytes >> UNIT_BITS;
  uint32_t swizzle = 1 + bits_log2(WIDEST_SWIZZLE / buffer->panels.row_bytes);
  return swizzle << SWIZZLE_SHIFT | stride;
}

static bool changes_slots(const Value *factor) {
  return value_is_shared(factor) && factor->buffer->ring && factor->buffer->ring->slots > 1;
}

// ptxas keeps the descriptors of a factor that stays in place all through a loop. More than a few
// outgrow the uniform registers and crowd out the sums, so they are better made anew each time.
static bool has_many_fixed_descriptors(const Op *dot, DotOperand factor) {
  enum { FEW_STEPS = 16 };
  const Product *product = op_product(dot);
  return product->k / product->instruction->k > FEW_STEPS &&
         !changes_slots(op_operand(dot, factor)) &&
         changes_slots(op_operand(dot, other_factor(factor)));
}

// The top bit of the factor's address, which for all that ptxas knows changes with the slot.
static Ref unforeseen_zero(Emitter *emitter, const Op *dot, DotOperand factor) {
  LinearMap offsets =
      buffer_view(op_operand(dot, factor)->buffer, dot->dot.views[factor].is_transposed);
  return LLVMBuildLShr(emitter->builder, warpgroup_address(emitter, dot, factor, &offsets),
                       emit_int(emitter, 31), "");
}

FactorDescriptors wgmma_describe(Emitter *emitter, const Op *dot, DotOperand factor) {
  LLVMBuilderRef builder = emitter->builder;
  const Buffer *buffer = op_operand(dot, factor)->buffer;
  LinearMap offsets = buffer_view(buffer, dot->dot.views[factor].is_transposed);
  Ref address = warpgroup_address(emitter, dot, factor, &offsets);
  Ref start = LLVMBuildLShr(builder, address, emit_int(emitter, UNIT_BITS), "");
  Ref low = emit_add(emitter, start, leading_field(buffer, wgmma_is_k_major(dot, factor)));
  if (has_many_fixed_descriptors(dot, factor))
    low = LLVMBuildAdd(builder, low, unforeseen_zero(emitter, dot, other_factor(factor)), "");
  // LLVM would merge a plain high word into each later sum, which ptxas then splits into halves.
  Ref first = emit_pure(emitter, emitter->i64, PTX_JOIN_WORDS, "{%v, %v};", low,
                        emit_int(emitter, high_word(buffer)));
  return (FactorDescriptors){first, offsets, buffer->gap, view_origin(dot->dot.views[factor])};
}

// One sum of 64 bits takes fewer machine instructions than setting each half.
Ref wgmma_descriptor_at(Emitter *emitter, const FactorDescriptors *descriptors, Coordinate at) {
  uint32_t offset = linear_apply(&descriptors->offsets, descriptors->origin | at);
  int units = panel_gap_close(descriptors->gap, offset) >> UNIT_BITS;
  return LLVMBuildAdd(emitter->builder, descriptors->first,
                      LLVMConstInt(emitter->i64, units, false), "");
}
