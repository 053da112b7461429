// A tensor core's arithmetic, on tiles of up to 16 rows by 8 columns.
//
// Each step takes a few exact products and the sum so far, aligns them to the largest exponent,
// cuts each toward zero, adds them exactly and cuts the sum again. How many products and how many
// bits depends on the GPU; Khattak and Mikaitis, and Microsoft's MMA-Sim, measured them.
#ifndef TOOLS_SIM_INSTRUCTIONS_TENSOR_CORE_H
#define TOOLS_SIM_INSTRUCTIONS_TENSOR_CORE_H

#include "isa/targets/target.h"
#include "tools/sim/machine/number.h"

enum { TILE_ROWS = 16, TILE_COLUMNS = 8, MAX_DEPTH = 128 };

typedef enum BitOperation { BITS_NONE, BITS_XOR, BITS_AND } BitOperation;

typedef struct Arithmetic {
  const Type *a, *b, *c, *d; // 32 bits of b1 count as one b32.
  int depth;                 // Products in each sum. A sparse A has half as many as B has rows.
  bool saturates;
  BitOperation bit_operation;
  // Set by tensor_core_model.
  int step, aligned_bits, result_bits;
} Arithmetic;

// Each float is significand * 2^exponent. An integer is in `exponent` alone.
typedef struct Factors {
  float significand[MAX_DEPTH * TILE_COLUMNS];
  int32_t exponent[MAX_DEPTH * TILE_COLUMNS];
} Factors;

// A is by rows of `depth`, B by rows of 8.
typedef struct Tile {
  int rows;
  const Factors *a, *b;
  const uint8_t *b_rows; // For each element of a sparse A, the row of B that it meets; or null.
  uint32_t sums[TILE_ROWS][TILE_COLUMNS]; // Bits of `c` before, and of `d` after.
} Tile;

void tensor_core_model(Arithmetic *arithmetic, const Target *gpu, bool is_wgmma);

// `count` is a multiple of 8.
void tensor_core_split(const Type *type, const uint32_t *elements, int count, bool negates,
                       Factors *factors);
void tensor_core_multiply(const Arithmetic *arithmetic, Tile *tile);

#endif
