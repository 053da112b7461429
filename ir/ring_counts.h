// Whether the two roles of a ring agree on how many slots pass through it.
#ifndef IR_RING_COUNTS_H
#define IR_RING_COUNTS_H

#include "ir/lowered.h"

// True if the writer's commits and the reader's waits differ in number. Where a number depends on a
// loop's index or on what a loop carries, it cannot be told, and the answer is false.
bool ring_counts_differ(const Kernel *kernel, const Ring *ring);

#endif
