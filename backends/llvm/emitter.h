// From the lowered IR to LLVM IR, one LLVM value for each register of each tile. LLVM supplies
// plain arithmetic and control flow; every other instruction is spelt from its row of the ISA
// table, as inline assembly (assembly.h).
#ifndef BACKENDS_LLVM_EMITTER_H
#define BACKENDS_LLVM_EMITTER_H

#include "backends/common/product.h"

#include <llvm-c/Core.h>

typedef LLVMValueRef Ref;

typedef struct LastLinear {
  LLVMBasicBlockRef block;
  LinearMap map;
  Ref input, output;
} LastLinear;

typedef struct CodeSize {
  int in_entry, in_module; // Instructions, up to `last` of `block`.
  LLVMBasicBlockRef block;
  Ref last;
  jmp_buf on_excess;
} CodeSize;

typedef struct Emitter {
  Arena *arena;
  Diagnostics *diagnostics;
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMBuilderRef builder;
  LLVMTypeRef i1, i8, i16, i32, i64, f32, f64;
  int ptx_version; // The lowest that has every instruction so far.

  LastLinear last_linear;
  struct {
    LLVMDIBuilderRef builder; // Null unless line information is wanted.
    LLVMMetadataRef file;
  } lines;
  CodeSize size;

  // Of the entry in hand.
  const Lowering *lowering;
  const Role *role; // In whose region the op in hand lies.
  const Op *main_loop, *last_store;
  Location location; // Of the op in hand.
  Ref function;
  Ref **registers;    // By value. A tile in shared memory has one: its address.
  Ref thread, shared; // This thread's number within its role, and the address of shared memory.
  Ref warp;           // Likewise within it. Known by ptxas to be the same in all lanes.
  struct {
    Ref size;           // How many blocks share tiles: all, or this one alone.
    Ref peer, has_peer; // The shared memory of the one that this lane gives slots back to.
    Ref receivers;      // Those as a mask, in 16 bits.
    Ref parts;          // A mask of the parts of each shared tile that this block fetches.
  } cluster;
} Emitter;

// A tile's registers in some thread. A rolled loop gives itself more thread bits, and counts in
// them.
typedef struct Holder {
  Layout layout;
  Ref thread;
} Holder;

// arithmetic.c: i32 and i1 helpers. A null condition is true.
Ref emit_int(Emitter *emitter, int64_t number);
Ref emit_add(Emitter *emitter, Ref a, int64_t number);
Ref emit_both(Emitter *emitter, Ref a, Ref b);
Ref emit_bits_equal(Emitter *emitter, Ref bits, uint32_t mask, uint32_t wanted);
Ref emit_linear(Emitter *emitter, const LinearMap *map, Ref input);
Ref emit_intrinsic(Emitter *emitter, const char *name, LLVMTypeRef result, Ref *arguments,
                   int count);
Ref emit_block_count(Emitter *emitter);
Ref emit_is_owner(Emitter *emitter, const Holder *holder); // Of the threads that hold copies, one.

// elements.c, casts.c: a float other than f32 and f64 is held as its bits.
LLVMTypeRef element_type(Emitter *emitter, Element element);
Ref emit_number(Emitter *emitter, Element element, double number);
Ref emit_cast(Emitter *emitter, Ref value, Element from, Element to);
void emit_casts(Emitter *emitter, Ref *values, int count, Element from, Element to);

// The words in which one instruction takes or gives `count` elements.
typedef struct WordFormat {
  Element element;
  int count, word_count;
  LLVMTypeRef word;
  const char *suffix; // As in ".v4.b32".
} WordFormat;

WordFormat word_format(Emitter *emitter, Element element, int count);
void words_pack(Emitter *emitter, const WordFormat *format, const Ref *elements, Ref *words);
void words_unpack(Emitter *emitter, const WordFormat *format, const Ref *words, Ref *elements);

// As one word, and back.
Ref word_pack(Emitter *emitter, Element element, const Ref *elements, int count);
void word_unpack(Emitter *emitter, Element element, Ref word, Ref *elements, int count);

// elementwise.c, integers.c, dpx.c, functions.c
bool emit_dpx(Emitter *emitter, const Op *op); // False if the op has no such form.
Ref emit_binary(Emitter *emitter, Opcode code, Element element, Ref a, Ref b);
Ref emit_integer_binary(Emitter *emitter, Opcode code, Element element, Ref a, Ref b);
void emit_elementwise(Emitter *emitter, const Op *op);
Ref emit_approximation(Emitter *emitter, InstructionCode code, Ref x); // One instruction, of f32.
Ref emit_exp(Emitter *emitter, Ref x);
Ref emit_log(Emitter *emitter, Ref x);
Ref emit_tanh(Emitter *emitter, Ref x);
Ref emit_erf(Emitter *emitter, Ref x);
Ref emit_multiply_add(Emitter *emitter, Ref a, Ref b, Ref c);

// tiles.c
void emit_reshape(Emitter *emitter, const Op *op);
void emit_iota(Emitter *emitter, const Op *op);
void emit_reduce(Emitter *emitter, const Op *op);
void emit_convert(Emitter *emitter, const Op *op);

// shared.c
typedef struct SharedTile {
  Ref address;
  LinearMap offsets;
  Element stored, held;   // Elements are cast on the way.
  const LinearMap *order; // Register bits that should land side by side, or null.
} SharedTile;

typedef struct SharedAddress {
  Ref base;
  int offset;
} SharedAddress;

SharedTile shared_tile(const Buffer *buffer, Ref address, Element held);
SharedAddress shared_address(Emitter *emitter, const SharedTile *tile, const Holder *holder,
                             Coordinate at);
void shared_read(Emitter *emitter, const SharedTile *tile, const Holder *holder, Coordinate origin,
                 Ref *values);
void shared_write(Emitter *emitter, const SharedTile *tile, const Holder *holder, Ref guard,
                  const Ref *values);
void emit_share(Emitter *emitter, const Op *op);
void emit_unshare(Emitter *emitter, const Op *op);

// global.c
void emit_load(Emitter *emitter, const Op *op);
void emit_store(Emitter *emitter, const Op *op);
void emit_thread_copy(Emitter *emitter, const Op *op, Ref destination);

// atomics.c
void emit_atomic_add(Emitter *emitter, Element element, Ref guard, Ref address, int offset,
                     Ref value);

// rings.c
void emit_ring_setup(Emitter *emitter, const Ring *ring); // Of a ring between roles; by one thread.
void emit_acquire(Emitter *emitter, const Op *op);
void emit_copy(Emitter *emitter, const Op *op);
void emit_put(Emitter *emitter, const Op *op);
void emit_commit(Emitter *emitter, const Op *op);
void emit_close(Emitter *emitter, const Op *op);
void emit_drain(Emitter *emitter, const Op *op);
void emit_wait(Emitter *emitter, const Op *op);
void emit_release(Emitter *emitter, const Op *op);
void emit_advance(Emitter *emitter, const Op *op);
void emit_empty_barrier(Emitter *emitter, const Op *op);

// roles.c
void emit_roles(Emitter *emitter, const Op *op);

// barriers.c: among the threads of the role in hand.
void emit_barrier(Emitter *emitter);
void emit_take_turn(Emitter *emitter);
void emit_pass_turn(Emitter *emitter);
void emit_first_turn(Emitter *emitter); // The last warpgroup passes it, before any takes one.

// tensor.c
void emit_tensor_load(Emitter *emitter, const Op *op, Ref destination, Ref barrier);
void emit_tensor_store(Emitter *emitter, const Op *op);
void emit_tensor_store_drain(Emitter *emitter); // Shared memory must outlast the stores' reads.

// products.c

// Between a tile's registers and an instruction's list. Coordinates beyond a small tile's edge wrap
// round, which pads it with copies.
void gather_fragment(const Layout *layout, const Ref *values, const LinearMap *fragment,
                     Coordinate origin, Ref *list);
void scatter_fragment(const Layout *layout, Ref *values, const LinearMap *fragment,
                      Coordinate origin, const Ref *list);
void emit_fetch(Emitter *emitter, const Op *op);

// duplicate.c
void emit_duplicate(Emitter *emitter, const Op *op);
// Zero, in a form that ptxas cannot fold or match with that of another `number`.
Ref emit_hidden_zero(Emitter *emitter, int number);

// control.c
LLVMBasicBlockRef new_block(Emitter *emitter);
void continue_in(Emitter *emitter, LLVMBasicBlockRef block);
Ref new_phi(Emitter *emitter, Ref value, LLVMBasicBlockRef from);

typedef struct Loop {
  LLVMBasicBlockRef head, exit;
  Ref index, *phis;
  int count;
} Loop;

// Between these two, and after them, `state` holds the loop-carried values.
Loop loop_begin(Emitter *emitter, Ref from, Ref to, Ref *state, int count);
void loop_end(Emitter *emitter, const Loop *loop, Ref step, Ref *state, bool may_unroll);

// The holder whose coordinate bits `counted` come from the loop's index.
Holder holder_in_loop(Emitter *emitter, const Holder *holder, Coordinate counted, const Loop *loop);

// Goes on in a new block if `condition` holds, and returns the block for when it does not.
LLVMBasicBlockRef emit_branch(Emitter *emitter, Ref condition);
void emit_join(Emitter *emitter, LLVMBasicBlockRef block);

// regions.c
void emit_for(Emitter *emitter, const Op *op);
void emit_if(Emitter *emitter, const Op *op);

// ops.c
void emit_block(Emitter *emitter, const Block *block);

// lines.c: what is emitted belongs to the last location moved to.
void lines_begin_module(Emitter *emitter);
void lines_begin_entry(Emitter *emitter);
void lines_move_to(Emitter *emitter, Location location);
void lines_end_module(Emitter *emitter);

// dependence.c
const Op *find_last_store(const Lowering *lowering); // Null if it is in a loop or a branch.
void emit_await_prior_grid(Emitter *emitter);
void emit_allow_next_grid(Emitter *emitter); // Before the last store, or else at the entry's end.

// entry.c
void emit_entry(Emitter *emitter, const Lowering *lowering);
Ref entry_argument(Emitter *emitter, LauncherArgumentKind kind, int index, int axis);

static inline bool can_use(const Emitter *emitter, InstructionCode code) {
  return platform_has(emitter->lowering->platform, code);
}

static inline Ref emit_is_first_lane(Emitter *emitter) {
  return emit_bits_equal(emitter, emitter->thread, WARP_SIZE - 1, 0);
}

static inline int value_size(const Value *value) {
  return value->layout ? layout_size(value->layout) : 1;
}

static inline Ref *registers_of(const Emitter *emitter, const Value *value) {
  return emitter->registers[value->id];
}

static inline Ref scalar_of(const Emitter *emitter, const Value *value) {
  return registers_of(emitter, value)[0];
}

static inline Ref *define_registers(Emitter *emitter, const Value *value) {
  return emitter->registers[value->id] = ARENA_ARRAY(emitter->arena, Ref, value_size(value));
}

static inline Holder holder_of(const Emitter *emitter, const Value *value) {
  Layout everywhere = {.threads.count = bits_log2(role_threads(emitter->role))};
  return (Holder){value->layout ? *value->layout : everywhere, emitter->thread};
}

#endif
