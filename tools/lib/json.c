// Dumps a jansson document into a task's arena.
#include "tools/lib/json.h"

void task_set_json(Task *task, json_t *document) {
  size_t size = json_dumpb(document, NULL, 0, JSON_INDENT(2));
  if (!size)
    arena_exhaust(task->arena);
  char *text = arena_allocate(task->arena, size + sizeof "\n");
  json_dumpb(document, text, size, JSON_INDENT(2));
  json_decref(document);
  text[size] = '\n';
  task->json = text;
}
