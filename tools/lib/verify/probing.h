// Looks for extreme values that reach the goals on data which the other cases missed.
#ifndef TOOLS_LIB_VERIFY_PROBING_H
#define TOOLS_LIB_VERIFY_PROBING_H

#include "tools/lib/verify/progress.h"

// Runs the cases that it finds on each entry; false at the first that is wrong. It also counts as
// reached what needs no warning of its own: the goals of an op that never ran, and thresholds that
// lie beyond all inputs, such as that of `min(tanh(x), 2.0)`.
bool probing_run(Progress *progress);

#endif
