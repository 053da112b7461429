// What ptxas prints goes to standard error.
#include "tools/cli/cubin.h"

#include "isa/ptx/assembler.h"
#include "tools/cli/cli.h"

#include <string.h>

bool cubin_assemble(Arena *arena, const Module *module, bool may_fail, Text *cubin) {
  const char *program = assembler_program();
  const Target *target = module->options.target;
  Text log = {.arena = arena};
  AssemblerRun run = assembler_start(arena, module->text, NULL, target);
  bool is_assembled = assembler_finish(&run, &log, cubin);
  fputs(text_string(&log), stderr);
  if (run.error && !run.log)
    return cli_error("cannot write a temporary file: %s", strerror(run.error));
  if (run.error)
    return cli_error("a cubin needs ptxas, and %s does not run: %s; put it on the PATH or name it "
                     "in TILEC_PTXAS",
                     program, strerror(run.error));
  if (is_assembled)
    return cubin->length || cli_error("%s left no cubin", program);
  if (!may_fail)
    return cli_error("%s failed for %s; TILEC_PTXAS names another ptxas", program, target->name);
  fprintf(stderr, "tilec: warning: %s failed for %s, which gets PTX alone\n", program,
          target->name);
  return true;
}
