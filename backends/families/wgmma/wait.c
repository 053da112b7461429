// Waits for products that were started, and keeps both LLVM and ptxas from moving work across that.
#include "backends/families/wgmma/family.h"
#include "backends/llvm/assembly.h"
#include "backends/llvm/words.h"

// ptxas hoists a wait to the top of its basic block, above the very work that should overlap the
// product. A loop that never repeats, though ptxas cannot know it, keeps the wait in its place. It
// needs a body, and a vote is the cheapest that ptxas leaves there.
static void end_basic_block(Emitter *emitter) {
  Ref never = LLVMBuildICmp(emitter->builder, LLVMIntSLT, emitter->warp, emit_int(emitter, 0), "");
  Assembly assembly = assembly_begin(emitter, NULL, 0, NULL);
  assembly_append(&assembly, "{\n\t.reg .pred repeats;\n\tnever:");
  assembly_add(&assembly, NULL, PTX_ANY_LANE, " repeats, %v, 0xffffffff;", never);
  assembly_append(&assembly, "\n\t@repeats bra never;\n\t}");
  assembly_finish(&assembly, NULL);
}

static WordFormat result_format(Emitter *emitter, const Op *wait, int index) {
  const Value *tile = wait->results.items[index];
  return word_format(emitter, tile->type.element, value_size(tile));
}

// The landed tiles pass through empty assembly after the wait, so that no read of them can move
// above it. They cannot pass through the wait itself: LLVM may copy what assembly changes, and puts
// those copies just before it.
static void define_landed_tiles(Emitter *emitter, const Op *wait) {
  int word_count = 0;
  for (int i = 0; i < wait->results.count; i++)
    word_count += result_format(emitter, wait, i).word_count;
  Ref *words = ARENA_ARRAY(emitter->arena, Ref, word_count);

  Ref *next = words;
  for (int i = 0; i < wait->results.count; i++) {
    WordFormat format = result_format(emitter, wait, i);
    words_pack(emitter, &format, registers_of(emitter, op_operand(wait, i)), next);
    next += format.word_count;
  }
  Assembly passage = assembly_begin(emitter, NULL, word_count, words);
  assembly_finish(&passage, words);
  next = words;
  for (int i = 0; i < wait->results.count; i++) {
    WordFormat format = result_format(emitter, wait, i);
    words_unpack(emitter, &format, next, define_registers(emitter, wait->results.items[i]));
    next += format.word_count;
  }
}

void wgmma_emit_wait(Emitter *emitter, const Op *wait) {
  if (wait->dot_wait.follows_work)
    end_basic_block(emitter);
  Assembly assembly = assembly_begin(emitter, NULL, 0, NULL);
  assembly_add(&assembly, NULL, PTX_WGMMA_WAIT, " %d;", wait->dot_wait.pending);
  assembly_finish(&assembly, NULL);
  define_landed_tiles(emitter, wait);
}
