// The families of matrix instructions. Each has a folder here with the same files: family.c is its
// table of hooks, arrange.c lays a product out, and emit.c spells it.
#ifndef BACKENDS_FAMILIES_FAMILIES_H
#define BACKENDS_FAMILIES_FAMILIES_H

#include "backends/common/product.h"

const Family *family_of(const MatrixInstruction *row);

#endif
