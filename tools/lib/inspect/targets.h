// The parts of tilec_describe_targets.
#ifndef TOOLS_LIB_INSPECT_TARGETS_H
#define TOOLS_LIB_INSPECT_TARGETS_H

#include "isa/targets/gpus.h"
#include "isa/targets/hardware.h"
#include "isa/targets/releases.h"
#include "tools/lib/call/document.h"

typedef struct TargetQuery {
  const char *name; // Null for all targets, and then there are no meanings.
  Meanings meanings;
  bool is_ambiguous;
} TargetQuery;

const char *targets_text(Arena *arena, const TargetQuery *query);
json_t *targets_json(Arena *arena, const TargetQuery *query);

enum { TENSOR_TYPE_COUNT = 10 };
extern const char *const tensor_type_names[TENSOR_TYPE_COUNT];
bool target_has_tensor_type(Arena *arena, const Target *target, const char *type);

// As in "-gencode arch=compute_80,code=sm_80".
const char *nvcc_flags(Arena *arena, const Target *target);

bool series_has_target(const GpuSeries *series, const Target *target);

// Null if it is no GPU, or one without figures. Only its spelling has a variant, as "PCIe".
const Card *meaning_card(const Meaning *meaning);

#endif
