// How a warp moves a tile between registers and shared memory: by which instruction, from which
// addresses, and with how many bank conflicts. All follows from the layout and the buffer's map.
#ifndef BACKENDS_COMMON_SHARED_ACCESS_H
#define BACKENDS_COMMON_SHARED_ACCESS_H

#include "backends/common/lowering.h"

enum { BANK_BYTES = 4, LINE_BYTES = 128 }; // A line has one word in each bank.

typedef struct SharedMove {
  const LinearMap *offsets;
  Element element; // As stored.
  const Layout *layout;
  const LinearMap *order; // Register bits that should land side by side, or null.
  bool is_write;
  bool is_guarded; // Some threads sit it out.
} SharedMove;

// Lanes with this bit in their number go through a register bit the other way round, and so reach
// other banks than their neighbours do at the same time. Selects put the words back in order.
typedef struct Stagger {
  int lane;
  Coordinate register_bit;
} Stagger;

enum { MOST_STAGGERS = 3 };

// One instruction's part of a move.
typedef struct SharedAccess {
  InstructionCode code;
  LinearMap covered; // The register bits that it moves, in the order of its operands.
  Layout addresser;  // Each thread gives the address of its first element under this layout,
  int piece_bytes;   // and so many bytes lie at each address.
  int matrices;      // For ldmatrix and stmatrix; else 0.
  bool transposes;
  int stagger_count;
  Stagger staggers[MOST_STAGGERS];
} SharedAccess;

// If a tile becomes a product's factor, by a few ops that keep its elements' places and size: the
// order in which the instruction takes its registers. Else null.
const LinearMap *order_for_users(const Value *tile);

// The widest access that the two maps allow, with no staggers.
SharedAccess shared_access(Platform platform, const SharedMove *move);

// Staggers the lanes of an access as long as that takes conflicts away.
void shared_access_stagger(SharedAccess *access, const SharedMove *move);

// How many lane bits tell apart the lanes that the banks serve together.
int lane_bits_served(int piece_bytes);

// How many passes through the banks those lanes take, where `lanes` leads to their coordinates: 1
// if there is no conflict.
int bank_passes(const LinearMap *offsets, const LinearMap *lanes, int piece_bytes);

#endif
