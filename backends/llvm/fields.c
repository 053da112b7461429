// Takes the elements of packed types out of their bytes, and finds the way back from any small
// integer to its word. What small_casts.c makes of the word leaves those shifts and masks unused.
#include "backends/llvm/fields.h"

#include "backends/llvm/ops.h"

enum { MOST_STEPS_BACK = 16, WIDEST_FIELD = 8 };

// The element that starts at bit `first` of a byte.
static Ref element_of_byte(Emitter *emitter, Ref byte, Ref first, Element packed) {
  LLVMBuilderRef builder = emitter->builder;
  int bits = element_info[packed].bits;
  Field field = find_field(emitter, (Integer){byte, false});
  if (field.width < WIDEST_FIELD) // The word has other bits where the byte has zeros.
    field = (Field){.word = LLVMBuildZExt(builder, byte, emitter->i32, "")};
  Ref word = LLVMBuildLShr(builder, field.word, emit_add(emitter, first, field.position), "");
  if (element_info[packed].is_signed) {
    Ref spare = emit_int(emitter, 32 - bits);
    word = LLVMBuildAShr(builder, LLVMBuildShl(builder, word, spare, ""), spare, "");
  } else {
    word = LLVMBuildAnd(builder, word, emit_int(emitter, (1 << bits) - 1), "");
  }
  return LLVMBuildTrunc(builder, word, emitter->i8, "");
}

void emit_unpacking(Emitter *emitter, const Op *pick) {
  const Layout *layout = op_result(pick)->layout;
  Element packed = op_operand(pick, 0)->type.element;
  Coordinate within_byte = COLUMN(element_packing(packed) - 1);
  int bits = element_info[packed].bits;
  LinearMap first_bits = linear_mask(&layout->threads, within_byte);
  for (int i = 0; i < first_bits.count; i++)
    first_bits.images[i] *= bits;
  Ref own_first = emit_linear(emitter, &first_bits, emitter->thread);
  Ref *values = registers_of(emitter, op_result(pick));
  for (int i = 0; i < layout_size(layout); i++) {
    int place = coordinate_column(layout_coordinate(layout, i) & within_byte);
    Ref first = emit_add(emitter, own_first, place * bits);
    values[i] = element_of_byte(emitter, values[i], first, packed);
  }
}

// ---- The way back. Each step restates the field in terms of its word's operand, if it can.

static int width_of(Ref integer) {
  return (int)LLVMGetIntTypeWidth(LLVMTypeOf(integer));
}

// The word is its operand, moved down by `shift`, with zeros or copies of the sign above.
static bool step_through_extension(Field *field, int shift, bool extends_sign) {
  int room = width_of(LLVMGetOperand(field->word, 0)) - field->position - shift;
  bool is_cut = field->width > room;
  if (room <= 0 || (is_cut && extends_sign && !field->is_signed))
    return false;
  field->position += shift;
  if (is_cut) {
    field->width = room;
    field->is_signed = extends_sign;
  }
  return true;
}

static bool step_through_mask(Field *field, uint64_t mask) {
  uint64_t whole = (UINT64_C(1) << field->width) - 1, kept = mask >> field->position & whole;
  bool keeps_low_bits = kept && !(kept & (kept + 1));
  if (keeps_low_bits && kept != whole) {
    field->width = bits_count((uint32_t)kept);
    field->is_signed = false;
  }
  return keeps_low_bits;
}

static bool step_through_constant(Field *field, LLVMOpcode code, uint64_t constant) {
  if (code == LLVMAnd)
    return step_through_mask(field, constant);
  if (constant >= 32)
    return false;
  if (code == LLVMLShr || code == LLVMAShr)
    return step_through_extension(field, (int)constant, code == LLVMAShr);
  if (code != LLVMShl || field->position < (int)constant)
    return false;
  field->position -= (int)constant;
  return true;
}

static bool step_back(Field *field) {
  Ref word = field->word;
  if (!LLVMIsAInstruction(word))
    return false;
  LLVMOpcode code = LLVMGetInstructionOpcode(word);
  if (code == LLVMTrunc)
    return width_of(LLVMGetOperand(word, 0)) <= 32;
  if (code == LLVMZExt || code == LLVMSExt)
    return width_of(LLVMGetOperand(word, 0)) > 1 &&
           step_through_extension(field, 0, code == LLVMSExt);
  if (!LLVMIsABinaryOperator(word) || !LLVMIsAConstantInt(LLVMGetOperand(word, 1)))
    return false;
  return step_through_constant(field, code, LLVMConstIntGetZExtValue(LLVMGetOperand(word, 1)));
}

Field find_field(Emitter *emitter, Integer integer) {
  Field field = {integer.value, 0, width_of(integer.value), integer.is_signed};
  if (field.width == 1)
    return (Field){0};
  for (int step = 0; step < MOST_STEPS_BACK && step_back(&field); step++)
    field.word = LLVMGetOperand(field.word, 0);
  if (field.width > WIDEST_FIELD)
    return (Field){0};
  field.word = LLVMBuildZExtOrBitCast(emitter->builder, field.word, emitter->i32, "");
  return field;
}
