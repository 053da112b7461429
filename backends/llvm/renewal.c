// Every address of a tile starts from the thread's number. ptxas computes the parts that do not
// change only once, and keeps them through all the loops that lie between, even if it must spill
// for it. A shuffle of a lane with itself gives the same number in a form that it cannot match or
// move.
#include "backends/llvm/renewal.h"

#include "backends/llvm/assembly.h"

// Threads that a producer serves have few addresses, and the producer may have no lanes to shuffle.
// Without tensor cores, a shuffle might make the kernel need a later PTX, and so a newer driver.
static void renew_thread_number(Emitter *emitter) {
  const Lowering *lowering = emitter->lowering;
  if (!lowering_is_specialised(lowering) && lowering->estimate.closeness != CLOSENESS_ROUGH)
    emitter->thread = emit_shuffle(emitter, PTX_SHUFFLE_XOR, emitter->thread, 0);
}

static bool are_registers_scarce(const Estimate *estimate) {
  return estimate->registers > estimate->register_limit * 4 / 5;
}

// peel.c credits the steady state with all the trips. Any other loop is guessed to have at least
// one.
static bool is_head_or_tail(const Op *loop) {
  return loop->loop.trips == 0;
}

// Whether its iterations are so few, or so long, that computing addresses in each costs little: it
// is the head or tail of a steady state, holds another loop, or stands still for each of its fills.
static bool is_better_renewed(const Op *loop) {
  bool fetches_fragments = false;
  WALK_OPS(op, loop_body(loop)) {
    if (op->code == OP_FOR || (op->code == OP_COPY && op_ring(op)->slots == 1))
      return true;
    fetches_fragments |= op->code == OP_FETCH;
  }
  // A tail whose registers hold fragments has none for the new computation. It is still better
  // than to keep the addresses all through an outer loop.
  return is_head_or_tail(loop) && (!fetches_fragments || loop_around(loop->block));
}

void renew_addresses_in(Emitter *emitter, const Block *block) {
  const Op *owner = block->owner;
  bool is_plain_loop = owner && owner->code == OP_FOR && owner->loop.kind == LOOP_PLAIN;
  if (is_plain_loop && are_registers_scarce(&emitter->lowering->estimate) &&
      is_better_renewed(owner))
    renew_thread_number(emitter);
}

// What follows a steady state shares much with what came before it.
void renew_addresses_after(Emitter *emitter, const Op *op) {
  if (op->code == OP_FOR && op->loop.kind == LOOP_STEADY)
    renew_thread_number(emitter);
}
