// PTX to a cubin, through NVIDIA's ptxas.
#ifndef TOOLS_LIB_COMPILE_CUBIN_H
#define TOOLS_LIB_COMPILE_CUBIN_H

#include "tools/lib/call/task.h"
#include "tools/lib/compile/module.h"

// False after task_fail. No one release takes every target, so with `may_refuse` a refusal is a
// warning, and leaves `cubin` empty.
bool cubin_assemble(Task *task, const Target *target, const char *ptx, bool may_refuse,
                    Text *cubin);

#endif
