// How a scalar parameter is passed in C.
#ifndef BACKENDS_HOST_CARRIER_H
#define BACKENDS_HOST_CARRIER_H

#include "backends/host/launcher/plan.h"
#include "support/element.h"

// The narrowest type of C's that holds every value of this one. The launcher rounds it.
static inline Element scalar_carrier(Element type) {
  const ElementInfo *info = &element_info[type];
  if (info->is_float)
    return type == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32;
  if (!element_is_packed(type))
    return type;
  return info->is_signed ? ELEMENT_I8 : ELEMENT_U8;
}

#endif
