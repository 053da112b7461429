// The instructions that multiply matrices, with all that selection and layout need to know of each.
#ifndef ISA_INSTRUCTIONS_MATRIX_H
#define ISA_INSTRUCTIONS_MATRIX_H

#include "isa/instructions/instruction.h"
#include "support/element.h"
#include "support/linear.h"

typedef enum MatrixFamily {
  MATRIX_ANY,
  MATRIX_FMA,
  MATRIX_WMMA,
  MATRIX_MMA,
  MATRIX_WGMMA,
  MATRIX_FAMILY_COUNT
} MatrixFamily;

// As `--mma` spells them.
extern const char *const matrix_family_names[MATRIX_FAMILY_COUNT];

// The part of an SM that runs an instruction. The chip's row in hardware.def has its rate.
typedef enum MatrixUnit {
  ON_F16_LANES,
  ON_F32_LANES,
  ON_F64_LANES,
  ON_INTEGER_LANES,
  ON_TENSOR_CORES_BY_WARP,
  ON_TENSOR_CORES_BY_WARPGROUP,
} MatrixUnit;

// Which element of an operand each thread holds in each place of the instruction's operand list.
typedef struct Fragment {
  LinearMap threads, registers;
} Fragment;

typedef enum Place { IN_REGISTERS = 1, IN_SHARED = 2 } Place;

// Which way an operand's neighbours in memory run: along k, or along the result's axis.
typedef enum Major { ANY_MAJOR, K_MAJOR, RESULT_MAJOR } Major;

// c += a b, where a is m x k and b is k x n. For a packed type, k counts bytes.
typedef struct MatrixInstruction {
  Instruction base; // Its spelling may have gaps, which matrix_spell fills.
  MatrixFamily family;
  MatrixUnit unit;
  Element operand, accumulator;
  int m, n, k;
  int widest_n; // n may be any power of two up to this; c's fragment then repeats to the right.
  Fragment a, b, c;
  Fragment indices; // Of a sparse a, in 16-bit words. Its fragment `a` is that of the kept values.
  unsigned a_places, b_places; // Of Place.
  Major b_major;               // Another row suits a b that lies the other way.
  bool pads;                   // It can serve a tile with fewer rows or columns, by repeating them.
  bool is_sparse;              // a is 2:4 sparse.
  bool is_imprecise;           // Its sums keep fewer bits than the accumulator's type has.
  bool needs_k_major;          // It cannot read an operand in shared memory transposed.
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

// The multiply-adds that one SM of the target's chip does in a clock. Like k, it counts the bytes
// of a packed type.
int matrix_rate(const MatrixInstruction *row, const Target *target);

// The fastest row that serves. Null only for a packed type, or one that the target lacks.
const MatrixInstruction *matrix_select(const MatrixQuery *query);

// A type's name in PTX, as in "s8".
const char *matrix_type_name(Element element);

// Writes `n` for a '#' in the row's spelling, and the operands' layouts, as "row.col", for a '*'.
const char *matrix_spell(Arena *arena, const MatrixInstruction *row, int n,
                         const bool transposes[2]);

#endif
