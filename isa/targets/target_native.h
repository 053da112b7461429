// The targets of this machine's GPUs, asked of the driver.
#ifndef ISA_TARGETS_TARGET_NATIVE_H
#define ISA_TARGETS_TARGET_NATIVE_H

#include "isa/targets/target_list.h"

// A FindGpus, which adds the best target of each.
const char *target_find_native(Arena *arena, TargetList *list);

#endif
