// From the lowered IR to LLVM IR, one LLVM value for each register of each tile. LLVM supplies
// plain arithmetic and control flow; every other instruction is spelt from its row of the ISA
// table, as inline assembly (assembly.h).
//
// This header has the emitter's state and the arithmetic that all of its files use. ops.h has what
// emits each op.
#ifndef BACKENDS_LLVM_EMITTER_H
#define BACKENDS_LLVM_EMITTER_H

#include "backends/common/product.h"
#include "ir/bit_sums.h"
#include "ir/pick.h"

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
    Ref tag; // Stands for the line of `location`.
  } lines;
  CodeSize size;

  // Of the entry in hand.
  const Lowering *lowering;
  const Role *role; // In whose region the op in hand lies.
  const Op *main_loop, *last_store;
  Location location; // Of the op in hand.
  Ref function;
  Ref **registers;       // By value. A tile in shared memory has one: its address.
  Ref thread, shared;    // This thread's number within its role, and the address of shared memory.
  Ref warp;              // Likewise within it. Known by ptxas to be the same in all lanes.
  bool *has_lane_copies; // By ring of the producer: it has side loads, or tiles that may be cut.
  const BitSum *const *bit_sums; // By value; null if the kernel moves no elements about.
  bool *is_walked_down;          // By parameter: a steady state steps through the tensor's rows.
  struct {
    Ref size;           // How many blocks take the same tiles: all, or this one alone.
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

// elementwise.c, integers.c, functions.c: arithmetic on one element.
Ref emit_binary(Emitter *emitter, Opcode code, Element element, Ref a, Ref b);
Ref emit_with(Emitter *emitter, Opcode code, Ref word, int64_t number); // A binary op on an i32.
Ref emit_integer_binary(Emitter *emitter, Opcode code, Element element, Ref a, Ref b);
Ref emit_approximation(Emitter *emitter, InstructionCode code, Ref x); // One instruction, of f32.
Ref emit_exp(Emitter *emitter, Ref x);
Ref emit_log(Emitter *emitter, Ref x);
Ref emit_tanh(Emitter *emitter, Ref x);
Ref emit_erf(Emitter *emitter, Ref x);
Ref emit_log1p(Emitter *emitter, Ref x);
Ref emit_sin(Emitter *emitter, Ref x);
Ref emit_cos(Emitter *emitter, Ref x);
Ref emit_multiply_add(Emitter *emitter, Ref a, Ref b, Ref c);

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
  Layout everywhere = {.threads.count = thread_bit_count(emitter->role->warps)};
  return (Holder){value->layout ? *value->layout : everywhere, emitter->thread};
}

#endif
