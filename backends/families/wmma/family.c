#include "backends/families/wmma/family.h"

const Family wmma_family = {
    .arrange = wmma_arrange,
    .emit_dot = wmma_emit_dot,
    .emit_accumulator_move = wmma_emit_accumulator_move,
    .accumulator_scratch = wmma_accumulator_scratch,
};
