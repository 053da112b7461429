// Reads verify's NAME=NUMBER, NAME=LOW..HIGH and NAME=FILE.npy.
#ifndef TOOLS_LIB_VERIFY_BINDINGS_H
#define TOOLS_LIB_VERIFY_BINDINGS_H

#include "tools/lib/run/workload.h"
#include "tools/lib/verify/given.h"

// Whether each suits some kernel of the module. False after reporting wrong usage.
bool bindings_check(const Options *options, const Module *module);

// Takes those that suit this kernel. Any other status than STATUS_OK has been reported.
Status bindings_read(const Options *options, const Kernel *kernel, Given *given);

// Whether these sizes give each tensor the shape of its file. False after reporting that not.
bool bindings_check_shapes(const Given *given, const Workload *workload, const double *sizes);

#endif
