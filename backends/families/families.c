// The list of families.
#include "backends/families/families.h"

#include "backends/families/fma/family.h"
#include "backends/families/mma/family.h"
#include "backends/families/wgmma/family.h"
#include "backends/families/wmma/family.h"

static const Family *const families[] = {
    [MATRIX_FMA] = &fma_family,
    [MATRIX_WMMA] = &wmma_family,
    [MATRIX_MMA] = &mma_family,
    [MATRIX_WGMMA] = &wgmma_family,
};

_Static_assert(COUNT_OF(families) == MATRIX_FAMILY_COUNT, "Each family needs its hooks.");

const Family *family_of(const MatrixInstruction *row) {
  return families[row->family];
}
