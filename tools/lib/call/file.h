// A whole file, in an arena.
#ifndef TOOLS_LIB_CALL_FILE_H
#define TOOLS_LIB_CALL_FILE_H

#include "support/text.h"

// Appends the file to `text`. Returns null, or why it cannot be read.
const char *text_read_file(const char *path, Text *text);

#endif
