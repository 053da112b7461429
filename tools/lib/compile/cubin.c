// Runs ptxas on a module. What it prints joins the task's messages.
#include "tools/lib/compile/cubin.h"

#include "isa/ptx/assembler.h"

#include <string.h>

bool cubin_assemble(Task *task, const Target *target, const char *ptx, bool may_refuse,
                    Text *cubin) {
  const char *program = assembler_program();
  AssemblerRun run = assembler_start(task->arena, ptx, NULL, target);
  Text log = {.arena = task->arena};
  bool is_assembled = assembler_finish(&run, &log, cubin);
  if (log.length)
    task_quote(task, text_string(&log));
  if (run.error && !run.log)
    return task_fail(task, TILEC_ERROR_FAILED, "cannot write a temporary file: %s",
                     strerror(run.error));
  if (run.error)
    return task_fail(task, TILEC_ERROR_FAILED,
                     "a cubin needs ptxas, and %s does not run: %s; put it on the PATH or name it "
                     "in TILEC_PTXAS",
                     program, strerror(run.error));
  if (is_assembled)
    return cubin->length || task_fail(task, TILEC_ERROR_FAILED, "%s left no cubin", program);
  if (!may_refuse)
    return task_fail(task, TILEC_ERROR_FAILED, "%s failed for %s; TILEC_PTXAS names another ptxas",
                     program, target->name);
  task_note(task, SEVERITY_WARNING, "%s failed for %s, which gets PTX alone", program,
            target->name);
  return true;
}
