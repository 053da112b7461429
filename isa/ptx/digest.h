// Shortens generated PTX for the check, whose time goes mostly into reading.
#ifndef ISA_PTX_DIGEST_H
#define ISA_PTX_DIGEST_H

#include "support/diagnostics.h"

// The text without each line that is one instruction on registers and differs from an earlier one
// of its function only in the numbers of its operands. Lines keep their numbers.
Source ptx_digest(Arena *arena, const char *ptx);

#endif
