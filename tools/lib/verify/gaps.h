// Warns of whatever a kernel's cases left unchecked.
#ifndef TOOLS_LIB_VERIFY_GAPS_H
#define TOOLS_LIB_VERIFY_GAPS_H

#include "tools/lib/verify/progress.h"

void warn_of_gaps(const Progress *progress);

#endif
