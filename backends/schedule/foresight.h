// Which values of a loop's body can be computed before their iteration, and the code that frees
// them from the rest of the body so that the scheduler can do so.
#ifndef BACKENDS_SCHEDULE_FORESIGHT_H
#define BACKENDS_SCHEDULE_FORESIGHT_H

#include "backends/common/lowering.h"

typedef struct Foresight {
  Kernel *kernel;
  Op *loop;
  int value_count;
  ReasonKind *obstacles; // By id: why a value is not foreseeable.
} Foresight;

Foresight *find_foresight(const Lowering *lowering, Op *loop);

// REASON_NONE for a foreseeable value. All from outside the loop are, and none made in it since.
ReasonKind foresight_obstacle(const Foresight *foresight, const Value *value);

static inline bool is_foreseeable(const Foresight *foresight, const Value *value) {
  return foresight_obstacle(foresight, value) == REASON_NONE;
}

// The foreseeable values, computed anew at the top of the body with no `if` round them.
typedef struct Future {
  const Foresight *foresight;
  ValueMap values; // Those that have been so far.
} Future;

// It begins with the next values of the foreseeable scalars that the loop carries.
Future future_begin(const Foresight *foresight, Builder *top);

// What a foreseeable value will be. It may be defined within an `if`, and is computed regardless.
Value *foresee(Builder *builder, Future *future, Value *value);

#endif
