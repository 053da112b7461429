// What a declaration may not say, whatever the target and the version.
#ifndef ISA_CHECK_DECLARATIONS_H
#define ISA_CHECK_DECLARATIONS_H

#include "isa/ptx/reader.h"

void check_declarations(Diagnostics *diagnostics, const PtxModule *module);

#endif
