// Where the simulator is: at a fixed place from the program or library that holds this code.
#ifndef TOOLS_LIB_RUN_SIMULATOR_H
#define TOOLS_LIB_RUN_SIMULATOR_H

#include "tools/lib/call/task.h"

// The folder of the simulated driver, libcuda.so.1. Null after task_fail.
const char *simulator_folder(Task *task);

// The copy that the library runs kernels on, which shares no state with a program's driver.
const char *simulator_private_path(Task *task);

#endif
