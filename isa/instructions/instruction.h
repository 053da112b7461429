// The table of instructions: how each is spelt, and where it is legal. Those that multiply
// matrices are in matrix.h.
#ifndef ISA_INSTRUCTIONS_INSTRUCTION_H
#define ISA_INSTRUCTIONS_INSTRUCTION_H

#include "isa/instructions/objection.h"
#include "isa/targets/target.h"

typedef struct Instruction {
  const char *spelling;
  Feature feature;
  int ptx_version;
} Instruction;

typedef enum InstructionCode {
#define INSTRUCTION(code, spelling, feature, ptx_version) PTX_##code,
#include "isa/instructions/instructions.def"
#undef INSTRUCTION
  INSTRUCTION_COUNT
} InstructionCode;

extern const Instruction instructions[INSTRUCTION_COUNT];

enum { LEAST_PTX_VERSION = 23 }; // The first with 64-bit addresses.

// What code is written for: a target and, unless it is 0, the newest `.version` allowed.
typedef struct Platform {
  const Target *target;
  int ptx_version;
} Platform;

bool instruction_is_legal(const Instruction *instruction, Platform platform);

static inline bool platform_has(Platform platform, InstructionCode code) {
  return instruction_is_legal(&instructions[code], platform);
}

// Why an instruction is not legal, if it is not.
Objection instruction_objection(const Instruction *instruction, Platform platform);

// Ways to bring a tile from global to shared memory, the slowest first.
typedef enum CopyMethod { COPY_ANY, COPY_SYNC, COPY_ASYNC, COPY_TMA, COPY_METHOD_COUNT } CopyMethod;

// As `--copy` spells them.
extern const char *const copy_method_names[COPY_METHOD_COUNT];

typedef struct CopyInstruction {
  InstructionCode code;
  int least_bytes; // Of each aligned, contiguous piece.
  bool converts;   // The data passes through registers, so its type may change on the way.
} CopyInstruction;

extern const CopyInstruction copy_instructions[COPY_METHOD_COUNT];

enum {
  WIDEST_ACCESS = 16,     // The bytes that one instruction moves for a thread.
  SECTOR_BYTES = 32,      // The least that global memory moves.
  WIDEST_SWIZZLE = 128,   // In bytes.
  LONGEST_BOX_SIDE = 256, // In elements, for TMA.
};

#endif
