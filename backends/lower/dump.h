// The text of `--emit lowered` and `--emit lowered:PASS`.
#ifndef BACKENDS_LOWER_DUMP_H
#define BACKENDS_LOWER_DUMP_H

#include "backends/common/lowering.h"

// Appends an entry that was lowered from `checked`, as the options' `shown_pass` left it.
void dump_entry(Text *out, const Kernel *checked, const Lowering *finished);

#endif
