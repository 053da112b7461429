// A task's JSON document.
#ifndef TOOLS_LIB_JSON_H
#define TOOLS_LIB_JSON_H

#include "tools/lib/task.h"

#include <jansson.h>

// Makes the document the task's `json`, and frees it. Null stands for a want of memory.
void task_set_json(Task *task, json_t *document);

#endif
