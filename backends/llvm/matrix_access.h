// Whether ldmatrix or stmatrix can move a tile between registers and shared memory, and how.
#ifndef BACKENDS_LLVM_MATRIX_ACCESS_H
#define BACKENDS_LLVM_MATRIX_ACCESS_H

#include "backends/llvm/shared.h"

// One instruction's part of a move.
typedef struct SharedAccess {
  LinearMap covered; // The register bits that it moves, in the order of its operands.
  Holder addresser;  // Each thread gives the address of its first element under this layout.
  InstructionCode code;
  const char *suffix;
} SharedAccess;

// `code` is one of the two. If it cannot serve, `*access` is left as it was.
void find_matrix_access(Emitter *emitter, const SharedTile *tile, const Holder *holder,
                        InstructionCode code, SharedAccess *access);

#endif
