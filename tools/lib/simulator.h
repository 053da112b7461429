// Where the simulator is: at a fixed place from the program or library that holds this code.
#ifndef TOOLS_LIB_SIMULATOR_H
#define TOOLS_LIB_SIMULATOR_H

#include "tools/lib/task.h"

// The folder of the simulated driver, and the libcuda.so.1 in it. Null after task_fail.
const char *simulator_folder(Task *task);
const char *simulator_path(Task *task);

// The copy that the library runs kernels on, which shares no state with a program's driver.
const char *simulator_private_path(Task *task);

#endif
