// Reads what the options give a kernel: NAME=NUMBER, NAME=LOW..HIGH, NAME=FILE.npy and arrays.
#ifndef TOOLS_LIB_VERIFY_BINDINGS_H
#define TOOLS_LIB_VERIFY_BINDINGS_H

#include "tools/lib/run/workload.h"
#include "tools/lib/verify/given.h"

// All of these return false after task_fail.

// Whether each suits some kernel of the module.
bool bindings_check(Task *task, const Module *module);

// Takes those that suit this kernel. `given` is in the task's scratch arena.
bool bindings_read(Task *task, const Kernel *kernel, Given *given);

// Whether these sizes give each tensor the shape of its file.
bool bindings_check_shapes(Task *task, const Given *given, const Workload *workload,
                           const double *sizes);

// The same with no task: null, or the complaint about the first tensor that has another shape.
const char *bindings_find_wrong_shape(const Given *given, const Workload *workload,
                                      const double *sizes, const Parameter **tensor);

#endif
