// The IR as text, for reading only.
#ifndef IR_PRINT_H
#define IR_PRINT_H

#include "ir/operands.h"

// Only the back end knows what a product is. A checked kernel has none, and takes null.
typedef const char *ProductName(const struct Product *product);

void ir_print(Text *out, const Kernel *kernel, ProductName *product_name);

// A line that declares one of the things that a lowered kernel's ops name.
void ir_print_role(Text *out, const struct Role *role);
void ir_print_ring(Text *out, const struct Ring *ring);
void ir_print_buffer(Text *out, const struct Buffer *buffer);

// As in "f16[128, 64]".
const char *ir_type_name(Arena *arena, Type type);

#endif
