// Recognises running sums among the values that a loop carries.
#ifndef IR_CARRIED_H
#define IR_CARRIED_H

#include "ir/operands.h"

// Whether nothing in the loop sees a carried value but the ops that update it: one takes `current`,
// and only the yield takes `next`.
static inline bool carried_is_private(Carried carried) {
  return carried.current->use_count == 1 && carried.next->use_count == 1;
}

// For a dot in a loop's own body: the index of the carried value that it adds to, alone or in a
// chain of dots whose sums nothing else reads; or -1. Both dots here give the index of `sum`:
//
//     for i in a .. b { sum = dot(x, y, dot(u, v, sum)) }
int dot_carried_accumulator(const Op *dot);

#endif
