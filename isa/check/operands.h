// Whether instructions may use the variables that they name, whatever the target and the version.
#ifndef ISA_CHECK_OPERANDS_H
#define ISA_CHECK_OPERANDS_H

#include "isa/ptx/reader.h"

void check_operands(Diagnostics *diagnostics, const PtxFunction *function);

#endif
