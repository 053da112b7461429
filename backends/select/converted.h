// A converted factor is one that a loop computes from the tiles that it loads, by casts and other
// ops that only map elements: `transpose(f16(w)) * scale`, for example. Its raw tile goes to shared
// memory as any factor would. Each thread then reads and converts just its own fragments.
#ifndef BACKENDS_SELECT_CONVERTED_H
#define BACKENDS_SELECT_CONVERTED_H

#include "backends/common/product.h"

typedef struct Conversion {
  int cost;       // Roughly, the instructions for each element; 0 if the factor is not converted.
  int source_run; // How many neighbours along the result's axis share 16 bits of the raw tile.
} Conversion;

// Whether the choices let a loop copy its tiles to shared memory ahead of their use.
bool loads_run_ahead(const Lowering *lowering);

Conversion find_conversion(const Lowering *lowering, const Op *dot, DotOperand factor);

// Marks the factors that a product will convert in its fragments' registers, and relabels its
// instruction to suit their raw tiles. The product must not be arranged yet.
void choose_conversions(const Lowering *lowering, const Op *dot, Product *product,
                        const DotContext *context);

// Says where each converted factor of an arranged product went.
void explain_conversions(Lowering *lowering, const Op *dot);

#endif
