#include "backends/families/fma/family.h"

const Family fma_family = {
    .arrange = fma_arrange,
    .emit_dot = fma_emit_dot,
    .widens_on_read = true,
};
