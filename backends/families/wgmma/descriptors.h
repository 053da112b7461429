// A descriptor is the 64-bit word by which wgmma finds a factor in shared memory.
#ifndef BACKENDS_FAMILIES_WGMMA_DESCRIPTORS_H
#define BACKENDS_FAMILIES_WGMMA_DESCRIPTORS_H

#include "backends/llvm/emitter.h"

typedef struct FactorDescriptors {
  Ref first;         // Of this warpgroup's part of the factor.
  LinearMap offsets; // The bytes from there to any other coordinate.
  PanelGap gap;
  Coordinate origin; // Of the factor, in its buffer.
} FactorDescriptors;

FactorDescriptors wgmma_describe(Emitter *emitter, const Op *dot, DotOperand factor);
Ref wgmma_descriptor_at(Emitter *emitter, const FactorDescriptors *descriptors, Coordinate at);

static inline bool wgmma_is_k_major(const Op *dot, DotOperand factor) {
  return factor_major(factor, dot->dot.views[factor].is_transposed) == K_MAJOR;
}

#endif
