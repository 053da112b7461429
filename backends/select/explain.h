// The remarks on a dot's instruction. They are to be called only while remarks are being kept.
#ifndef BACKENDS_SELECT_EXPLAIN_H
#define BACKENDS_SELECT_EXPLAIN_H

#include "backends/common/product.h"

// `chosen` is the row of the table that the dot's product comes from.
void explain_product(Lowering *lowering, const Op *dot, const MatrixInstruction *chosen);

// For a dot of a packed type that takes none of that type's instructions, and becomes one of
// `wide`.
void explain_unpacking(Lowering *lowering, const Op *dot, const MatrixQuery *query, Element wide);

#endif
