// What a program that reads a user's words needs, to answer as the library does.
#include "tools/lib/call/task.h"

#include "backends/host/launcher/launcher.h"
#include "isa/targets/gpus.h"

static int choose(Arena *arena, const char *what, const char *word, const char *const *choices,
                  int count, int *index) {
  if (setjmp(*arena->on_exhaustion))
    return fail_for_memory();
  const char *fault = request_choose(arena, what, word, choices, count, index);
  return fault ? launcher_fail(TILEC_ERROR_USAGE, "%s", fault) : TILEC_OK;
}

int tilec_choose(const char *what, const char *word, const char *const *choices, int count,
                 int *index) {
  if (!what || !word || !choices || !index)
    return launcher_fail(TILEC_ERROR_ARGUMENT, "an argument of tilec_choose is NULL");
  jmp_buf on_exhaustion;
  Arena arena = {.on_exhaustion = &on_exhaustion};
  int status = choose(&arena, what, word, choices, count, index);
  arena_free(&arena);
  return status;
}

const char *tilec_target_name(const char *spelling) {
  const Target *target = spelling ? target_find(spelling) : NULL;
  return target ? target->name : NULL;
}
