// A kernel as it is executed: PTX decoded once into handlers and register numbers.
#ifndef TOOLS_SIM_MACHINE_KERNEL_H
#define TOOLS_SIM_MACHINE_KERNEL_H

#include "isa/ptx/reader.h"
#include "isa/targets/target.h"
#include "tools/sim/machine/number.h"

typedef uint32_t LaneMask;
#define ALL_LANES UINT32_MAX
#define LANE_BIT(lane) ((LaneMask)1 << (lane))
#define FOR_EACH_LANE(lane, mask)                                                                  \
  for (LaneMask lane##s_left = (mask), lane = 0; /* NOLINT(bugprone-macro-parentheses): a name */  \
       lane##s_left && ((lane) = (LaneMask)__builtin_ctz(lane##s_left), true);                     \
       lane##s_left &= lane##s_left - 1)

static inline int first_lane(LaneMask lanes) {
  return __builtin_ctz(lanes);
}

// Loops over lanes are written for the vectoriser; this adds a version for newer processors.
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

// One register of a warp. Bits above a value's width mean nothing.
typedef uint64_t Lanes[WARP_SIZE];

// Constants and special registers live in the register file too, so every operand is a number.
typedef enum RegisterKind {
  REGISTER_VARIABLE,
  REGISTER_CONSTANT,        // `value`
  REGISTER_SPECIAL,         // The row `value` of special.c.
  REGISTER_STATIC_ADDRESS,  // `value` bytes into the block's static shared memory.
  REGISTER_DYNAMIC_ADDRESS, // `value` bytes into its dynamic shared memory.
} RegisterKind;

typedef struct Register {
  RegisterKind kind;
  const char *name;
  int bytes;
  uint64_t value;
  bool is_wgmma_operand;
} Register;

// Registers that every kernel has.
enum {
  ZERO_REGISTER,
  SINK_REGISTER,
  CARRY_REGISTER,
  SCRATCH_REGISTER,
  SCRATCH_COUNT = 8,
  FIRST_FREE_REGISTER = SCRATCH_REGISTER + SCRATCH_COUNT
};

typedef enum Space {
  SPACE_GENERIC,
  SPACE_GLOBAL,
  SPACE_CONST,
  SPACE_LOCAL,
  SPACE_PARAM,
  SPACE_SHARED,
  SPACE_CLUSTER // The shared memory of any block in the cluster.
} Space;

typedef struct Address {
  Space space;
  int base;
  uint64_t offset, mask;
} Address;

// Which lanes must come together before an instruction runs.
typedef enum Convergence {
  CONVERGE_NONE,
  CONVERGE_MEMBERS, // Those that its last source names, perhaps at like instructions.
  CONVERGE_LIVE,    // All that have not exited, perhaps at like instructions.
  CONVERGE_ALIGNED, // All that have not exited, at this very instruction.
  CONVERGE_WHOLE    // All 32, at this very instruction.
} Convergence;

typedef enum Category {
  CATEGORY_INTEGER,
  CATEGORY_FLOAT,
  CATEGORY_TRANSCENDENTAL,
  CATEGORY_CONVERSION,
  CATEGORY_MOVE,
  CATEGORY_MATRIX,
  CATEGORY_GLOBAL,
  CATEGORY_SHARED,
  CATEGORY_OTHER_MEMORY,
  CATEGORY_ASYNC_COPY,
  CATEGORY_WARP,
  CATEGORY_SYNCHRONISATION,
  CATEGORY_CONTROL,
  CATEGORY_COUNT
} Category;

typedef enum Flag {
  FLAG_FLUSH = 1 << 0,
  FLAG_SATURATE = 1 << 1,
  FLAG_RELU = 1 << 2,
  FLAG_FINITE = 1 << 3,
  FLAG_NAN = 1 << 4,
  FLAG_XOR_SIGN = 1 << 5,
  FLAG_NEGATE = 1 << 6, // Its predicate source is written `!p`.
  FLAG_STRONG = 1 << 7, // Volatile or atomic: does not race with its like.
  FLAG_ACQUIRE = 1 << 8,
  FLAG_RELEASE = 1 << 9,
  FLAG_RELAXED = 1 << 10, // It says .relaxed in so many words.
  FLAG_WIDE = 1 << 11,    // Its scope covers the cluster.
  FLAG_DEVICE = 1 << 12,  // Its scope covers the other clusters too.
  FLAG_POLLS = 1 << 13,   // It is strong, and the kernel uses its result.
  FLAG_OWN = 1 << 14      // From here up, each family of instructions has its own.
} Flag;

typedef struct Warp Warp;
typedef struct Instruction Instruction;

// A pure function from sources to results. It works on all lanes, and warp.c keeps the active ones.
typedef void Compute(Lanes *registers, const Instruction *instruction);
// Anything else.
typedef void Execute(Warp *warp, const Instruction *instruction, LaneMask lanes);

enum { PADDED_SOURCES = 4 };

struct Instruction {
  Compute *compute;
  Execute *execute;
  int *results, *sources; // `sources` is padded with the zero register.
  int result_count, source_count;
  int guard; // ZERO_REGISTER if it has none.
  bool guard_is_negated, touches_wgmma_operand;
  Convergence convergence;
  Category category;
  // The sources that `execute` only moves. The others must be initialised.
  int data_start, data_count;

  // For the handlers.
  const Type *type, *source_type;
  int operation, count;
  unsigned flags;
  Rounding rounding;
  const void *detail;
  Address addresses[3];
  int address_count;

  const PtxInstruction *text;
};

typedef struct Parameter {
  int offset, bytes;
} Parameter;

typedef struct Kernel {
  const PtxModule *module;
  const PtxFunction *function;
  const Source *source;
  LIST(Instruction) code;
  LIST(Register) registers;
  LIST(Parameter) parameters;
  int parameter_bytes, static_shared_bytes, dynamic_shared_alignment, local_bytes;
  bool pairs_across_branches; // Whether its target schedules lanes independently.
  bool uses_mbarriers, uses_wgmma, releases_to_device;
  // For each 8 bytes of the parameters, whether the address of some write is computed from them;
  // and whether there may be other such addresses.
  bool *is_written_through, writes_anywhere;
} Kernel;

#endif
