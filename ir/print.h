// The IR as text, for reading only.
#ifndef IR_PRINT_H
#define IR_PRINT_H

#include "ir/operands.h"

void ir_print(Text *out, const Kernel *kernel);

void ir_print_buffer(Text *out, const struct Buffer *buffer);

// As in "f16[128, 64]".
const char *ir_type_name(Arena *arena, Type type);

#endif
