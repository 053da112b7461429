// What the form of a float computation proves about its values, whatever the inputs. Each answer
// is about the elements that are not NaN, and false means only that no proof was found.
#ifndef IR_BOUNDS_H
#define IR_BOUNDS_H

#include "ir/operands.h"

// Whether each element is from 0 to 1, as in exp(x - amax(x, 1)).
bool value_is_fraction(const Value *value);

#endif
