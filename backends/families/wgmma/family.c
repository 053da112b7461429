#include "backends/families/wgmma/family.h"

const Family wgmma_family = {
    .arrange = wgmma_arrange,
    .emit_dot = wgmma_emit_dot,
    .emit_wait = wgmma_emit_wait,
};
