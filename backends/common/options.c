#include "backends/common/options.h"

const char *const schedule_names[SCHEDULE_COUNT] = {
    "persistent", "order", "tma-store", "overlap",   "ping-pong", "fragments", "peel",    "fold",
    "totals",     "swap",  "unroll",    "converter", "rescale",   "sides",     "reverse", "split"};
