// The table of instructions: how each is spelt, where it is legal and, for those that multiply
// matrices, all that selection and layout need to know.
#ifndef ISA_INSTRUCTIONS_INSTRUCTION_H
#define ISA_INSTRUCTIONS_INSTRUCTION_H

#include "isa/instructions/objection.h"
#include "isa/targets/target.h"
#include "support/element.h"
#include "support/linear.h"
#include "support/text.h"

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

typedef struct CopyInstruction {
  InstructionCode code;
  int least_bytes; // Of each aligned, contiguous piece.
  bool converts;   // The data passes through registers, so its type may change on the way.
} CopyInstruction;

extern const CopyInstruction copy_instructions[COPY_METHOD_COUNT];

enum { WIDEST_ACCESS = 16, WIDEST_SWIZZLE = 128, LONGEST_BOX_SIDE = 256 };

typedef enum MatrixFamily {
  MATRIX_ANY,
  MATRIX_FMA,
  MATRIX_WMMA,
  MATRIX_MMA,
  MATRIX_WGMMA,
  MATRIX_FAMILY_COUNT
} MatrixFamily;

// As `--mma` and `--copy` spell them.
extern const char *const matrix_family_names[MATRIX_FAMILY_COUNT];
extern const char *const copy_method_names[COPY_METHOD_COUNT];

// Which element of an operand each thread holds in each place of the instruction's operand list.
typedef struct Fragment {
  LinearMap threads, registers;
} Fragment;

typedef enum Place { IN_REGISTERS = 1, IN_SHARED = 2 } Place;

// Which way an operand's neighbours in memory run: along k, or along the result's axis.
typedef enum Major { ANY_MAJOR, K_MAJOR, RESULT_MAJOR } Major;

// c += a b, where a is m x k and b is k x n. For a packed type, k counts bytes.
typedef struct MatrixInstruction {
  Instruction base; // Where n varies, a '*' in the spelling stands for it; for wmma, the layouts.
  MatrixFamily family;
  Element operand, accumulator;
  int m, n, k;
  int widest_n; // n may be any power of two up to this; c's fragment then repeats to the right.
  Fragment a, b, c;
  Fragment indices; // Of a sparse a, in 16-bit words. Its fragment `a` is that of the kept values.
  unsigned a_places, b_places; // Of Place.
  Major b_major;               // Another row suits a b that lies the other way.
  int speed;          // Its cost: a percentage of the target's rate for FMA, or for mma.sync.
  bool pads;          // It can serve a tile with fewer rows or columns, by repeating them.
  bool is_sparse;     // a is 2:4 sparse.
  bool is_imprecise;  // Its sums keep fewer bits than the accumulator's type has.
  bool needs_k_major; // It cannot read an operand in shared memory transposed.
} MatrixInstruction;

extern const MatrixInstruction matrix_instructions[];
extern const int matrix_instruction_count;

typedef struct MatrixQuery {
  Platform platform;
  MatrixFamily newest; // Later families are ruled out, unless this is MATRIX_ANY.
  Element operand, accumulator;
  int m, n, k, warps;
  Major b_major;
  bool is_sparse; // a is, so sparse rows may serve too.
} MatrixQuery;

// Whether a row is for such operands and such an accumulator, as they are or widened.
bool matrix_takes(const MatrixInstruction *row, const MatrixQuery *query);

// Why a row that takes the query's types cannot serve it, if it cannot.
Objection matrix_objection(const MatrixInstruction *row, const MatrixQuery *query);

// Multiply-adds for one SM in one clock.
int matrix_rate(const MatrixInstruction *row, const Target *target);

// The fastest row that serves. Null only for a packed type, or one that the target lacks.
const MatrixInstruction *matrix_select(const MatrixQuery *query);

// A type's name in PTX, as in "s8".
const char *matrix_type_name(Element element);

const char *matrix_spell(Arena *arena, const MatrixInstruction *row, int n,
                         const bool transposes[2]);

#endif
