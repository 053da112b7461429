// The first step of the pass `motion`.
#ifndef IR_RELOADS_H
#define IR_RELOADS_H

#include "ir/build.h"

// Has each loop of dots that carries a loaded tile carry its position instead.
void ir_reload_carried_tiles(Kernel *kernel);

#endif
