// Building LLVM's IR is quick and printing it is not, so instructions are counted as they are
// built. Blocks stand in the order in which they are filled, so one cursor meets them all.
#include "backends/llvm/size.h"

// docs/language-rules.md states these.
enum { MOST_IN_ENTRY = 1 << 18, MOST_IN_MODULE = 1 << 20 };

void size_begin_entry(Emitter *emitter) {
  CodeSize *size = &emitter->size;
  size->in_entry = 0;
  size->block = LLVMGetEntryBasicBlock(emitter->function);
  size->last = NULL;
}

static _Noreturn void refuse(Emitter *emitter, const Op *op, const char *whole, int limit,
                             const char *way_out) {
  Location location = op->location.line ? op->location : emitter->lowering->kernel->location;
  diagnose(emitter->diagnostics, SEVERITY_ERROR, location,
           "here the code of %s passes the limit of %d instructions; %s", whole, limit, way_out);
  longjmp(emitter->size.on_excess, 1);
}

// Counts the instructions between the cursor and the builder, and leaves the cursor after them.
static int count_new_instructions(Emitter *emitter) {
  CodeSize *size = &emitter->size;
  int count = 0;
  for (;;) {
    Ref next =
        size->last ? LLVMGetNextInstruction(size->last) : LLVMGetFirstInstruction(size->block);
    if (next)
      count++;
    else if (size->block == LLVMGetInsertBlock(emitter->builder))
      return count;
    else
      size->block = LLVMGetNextBasicBlock(size->block);
    size->last = next;
  }
}

void size_skip_to_end(Emitter *emitter) {
  emitter->size.last = LLVMGetLastInstruction(emitter->size.block);
}

void size_count(Emitter *emitter, const Op *op) {
  CodeSize *size = &emitter->size;
  int count = count_new_instructions(emitter);
  size->in_entry += count;
  size->in_module += count;
  if (size->in_entry > MOST_IN_ENTRY)
    refuse(emitter, op, "the kernel", MOST_IN_ENTRY,
           "make the tiles smaller, or use a `for` loop for what repeats");
  if (size->in_module > MOST_IN_MODULE)
    refuse(emitter, op, "all kernels", MOST_IN_MODULE,
           "split the file, or compile one at a time with --kernel");
}
