// What differs between families of matrix instructions, beyond what their rows say. Each folder of
// backends/families/ fills in one such table, and all other code reaches it through a product.
#ifndef BACKENDS_COMMON_FAMILY_H
#define BACKENDS_COMMON_FAMILY_H

#include "ir/ir.h"

struct Emitter;
struct Product;

// What the kernel around a dot asks of its arrangement.
typedef struct DotContext {
  Arena *arena;
  bool keeps_rows;                   // Later ops want each row within one warp.
  const struct Product *left_source; // Whose result the left factor is computed from, or null.
} DotContext;

typedef void EmitHook(struct Emitter *emitter, const Op *op);

typedef struct Family {
  // Spreads a product over the warps: sets the result's layout, and how each factor is read.
  void (*arrange)(struct Product *product, const DotContext *context);
  EmitHook *emit_dot;

  // For rows that are asynchronous.
  EmitHook *emit_wait;

  // For rows whose accumulator is outside the ordinary registers: `to_accumulator` and
  // `from_accumulator`, and the tile of shared memory that each needs.
  EmitHook *emit_accumulator_move;
  Type (*accumulator_scratch)(const struct Product *product);

  bool widens_on_read;  // emit_dot widens a narrower factor itself, so it needs no cast before.
  bool can_fetch_ahead; // emit_dot takes both factors from `fetch` ops, one step of k at a time.
} Family;

#endif
