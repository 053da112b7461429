// Runs NVIDIA's ptxas, and reads what it makes of a kernel.
#ifndef ISA_PTX_ASSEMBLER_H
#define ISA_PTX_ASSEMBLER_H

#include "isa/targets/target.h"
#include "support/text.h"

#include <stdio.h>
#include <sys/types.h>

typedef struct Assembly {
  int registers;                           // For each thread; 0 if ptxas gave no answer.
  int spill_store_bytes, spill_load_bytes; // Over the kernel's text, not over its run.
  bool serialises_wgmma;
} Assembly;

// Of one entry of the PTX, assembled for this GPU. All zeros if ptxas is not at hand, or refuses.
Assembly assembler_describe(Arena *arena, const char *ptx, const char *entry, const Target *gpu);

// $TILEC_PTXAS, or else the ptxas on the PATH.
const char *assembler_program(void);

// What ptxas prints for one option, such as --version; null if it does not run.
const char *assembler_ask(Arena *arena, const char *option);

// A run of ptxas. Several may be under way at once, and each must be finished.
typedef struct AssemblerRun {
  int error; // The errno, if it did not start.
  pid_t child;
  FILE *log, *output;
} AssemblerRun;

// Assembles the whole module; or, given an entry, that alone and with a report in the log.
AssemblerRun assembler_start(Arena *arena, const char *ptx, const char *entry, const Target *gpu);

// Waits, appends what ptxas printed to `log`, and says whether it succeeded. `cubin` may be null.
bool assembler_finish(const AssemblerRun *run, Text *log, Text *cubin);

// All zeros if the log holds no report.
Assembly assembler_read_report(const char *log);

#endif
