// Which values of a loop's body can be computed for a later iteration, and the code that does so.
#ifndef BACKENDS_SCHEDULE_FORESIGHT_H
#define BACKENDS_SCHEDULE_FORESIGHT_H

#include "backends/common/lowering.h"

typedef struct Foresight {
  Kernel *kernel;
  Op *loop;
  int value_count;
  ReasonKind *obstacles; // By id: why a value is not foreseeable.
  LIST(int) carried;     // The indices of the carried values that are foreseeable.
  LIST(ValueMap) starts; // The loop's first iterations, as far as they have been asked for.
} Foresight;

Foresight *find_foresight(const Lowering *lowering, Op *loop);

// REASON_NONE for a foreseeable value. All from outside the loop are, and none made in it since.
ReasonKind foresight_obstacle(const Foresight *foresight, const Value *value);

static inline bool is_foreseeable(const Foresight *foresight, const Value *value) {
  return foresight_obstacle(foresight, value) == REASON_NONE;
}

// An iteration that has not begun.
typedef struct Future {
  const Foresight *foresight;
  ValueMap values; // Those of the body that have been computed for it.
  Value *comes;    // Whether the loop gets that far.
} Future;

// Seen from just before the loop: the iteration `distance` after the first.
Future future_before_loop(Foresight *foresight, int distance);

// Seen from `builder`, which is in the body itself: the iteration `distance` after the current one.
// The loop then carries a second set of its foreseeable values, which is that far ahead.
Future future_in_loop(Foresight *foresight, Builder *builder, int distance);

// What a foreseeable value will be. It may be defined within an `if`, and is computed regardless.
Value *foresee(Builder *builder, Future *future, Value *value);

#endif
