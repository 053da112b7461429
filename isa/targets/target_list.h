// Reads a list of targets as people, PyTorch, CMake and nvcc spell it. docs/targets.md has the
// forms.
#ifndef ISA_TARGETS_TARGET_LIST_H
#define ISA_TARGETS_TARGET_LIST_H

#include "isa/targets/gpus.h"

// In the order written. A target that is named twice is there twice.
typedef LIST(Meaning) TargetList;

// What `native` stands for. Like the next, it adds to a list, and returns null or what is wrong.
typedef const char *FindGpus(Arena *arena, TargetList *list);

// With no `find_gpus`, `native` is refused.
const char *target_list_read(Arena *arena, const char *text, FindGpus *find_gpus, TargetList *list);

void target_list_add(Arena *arena, TargetList *list, const Target *target);

#endif
