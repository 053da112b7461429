#include "backends/families/mma/family.h"

const Family mma_family = {
    .arrange = mma_arrange,
    .emit_dot = mma_emit_dot,
    .can_fetch_ahead = true,
};
