// What the compiler says of its choices.
#ifndef BACKENDS_COMMON_REMARK_H
#define BACKENDS_COMMON_REMARK_H

#include "support/diagnostics.h"

// Why something was chosen or rejected.
typedef struct Remark {
  Location location;
  const char *text;
} Remark;

typedef LIST(Remark) Remarks;

#endif
