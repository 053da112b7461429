// The tile IR: structured SSA. A kernel is a block of ops; `grid`, `for` and `if` hold further
// blocks. The checker produces it, the evaluator interprets it, and the back ends lower it in
// place, adding the ops of lowered.h.
//
// ops.def lists the ops, operands.h names their operands, and build.h makes and changes them.
#ifndef IR_IR_H
#define IR_IR_H

#include "ir/attributes.h"
#include "support/diagnostics.h"
#include "support/element.h"
#include "support/storage.h"

enum { MAX_TILE_EXTENT = 1 << 15, MAX_TILE_ELEMENTS = 1 << 18 };

// 2:4 sparsity keeps two of each four columns. An i16 of indices describes this many dense columns:
// its 2-bit fields, low first, give each of 8 kept values its place in its group, in ascending
// order. Other words give an unspecified result, except that a word of 0 with zero values gives
// zeros.
enum { SPARSE_WORD_COLUMNS = 16 };

// A scalar has no rows or columns. Extents are any positive numbers.
typedef struct Type {
  Element element;
  int rows, columns;
} Type;

typedef struct Op Op;
typedef struct Block Block;

// One operand of one op, in the list of its value's uses.
typedef struct Use {
  Op *user;
  int operand;
  struct Use *previous, *next;
} Use;

typedef struct Value {
  int id; // Below kernel->value_count, so passes keep their facts in arrays.
  Type type;
  Op *op;           // Its definition; null for a region's argument.
  Block *block;     // The region, for an argument.
  const char *name; // In the source, if it has one; for reading only.

  Use *uses; // In no particular order.
  int use_count;

  // Lowering gives a tile in registers its layout, and one in memory its buffer.
  Storage storage;
  const struct Layout *layout;
  struct Buffer *buffer;
  bool is_in_flight; // The token of an asynchronous product: nothing may read it yet.
} Value;

typedef LIST(Value *) ValueList;

struct Op {
  Opcode code;
  Location location;
  Block *block;
  Op *previous, *next;
  ValueList operands; // Only build.h changes them, as it keeps the values' lists of uses true.
  LIST(Use *) uses;   // One for each operand.
  ValueList results;
  LIST(Block *) regions;
  const struct Role *role; // The one that a schedule has given it to, if any; see op_role().
  bool is_implicit;        // It is a step of a built-in, and the source does not show it.

  // Tagged by op_attributes().
  union {
    double number;           // Which the result's type holds exactly.
    int parameter;           // A scalar among the kernel's.
    int dimension;           // Among the kernel's.
    const char *requirement; // The condition as it was written.
    Message message;
    Reduction reduction;
    Slice slice;
    Take take;
    DotAttributes dot;
    LoopAttributes loop;
    BranchAttributes branch;
    RolesAttributes roles;
    Pick pick;
    struct Buffer *scratch;
    ShareAttributes share;
    Fetch fetch;
    AccumulatorMove accumulator_move;
    Transfer transfer;
    DotWait dot_wait;
    struct Ring *ring;
    Put put;
    RingCommit commit;
    RingWait wait;
    RingRelease release;
  };
};

struct Block {
  Op *first, *last;
  Op *owner; // Null for a kernel's top block.
  int index; // Among its owner's regions.
  ValueList arguments;
};

typedef enum Direction { DIRECTION_IN, DIRECTION_OUT, DIRECTION_INOUT } Direction;

typedef struct Parameter {
  const char *name;
  Location location;
  Direction direction;
  Element element;
  Element declared_element; // Lowering may read a tensor as another type of that width.
  // The last two axes are the other way round in memory. Lowering then swaps them in `shape` too.
  bool is_transposed;
  int rank;               // 0 for a scalar.
  int alignment;          // In bytes, as `align` declares it; else 0.
  Value *shape[MAX_RANK]; // i32 values of the top block; constants where `-D` fixed them.
} Parameter;

// The axis of a checked kernel's tensor that is at this place in memory. The last is contiguous.
static inline int parameter_stored_axis(const Parameter *tensor, int place) {
  int last = tensor->rank - 1;
  return tensor->is_transposed && place >= last - 1 ? 2 * last - 1 - place : place;
}

// A run-time size, read off the first axis where its name stands alone.
typedef struct Dimension {
  const char *name;
  int parameter, axis;
  bool is_fixed; // By `-D`: its uses are the constant `size`.
  int size;
} Dimension;

// A compile-time constant as it was settled, for reports.
typedef struct Setting {
  const char *name, *value;
  bool is_auto;
  int step; // Of `auto(16)`; else 0.
} Setting;

typedef struct Kernel {
  Arena *arena;
  const char *name;
  Location location;
  LIST(Parameter) parameters;
  LIST(Dimension) dimensions;
  LIST(Setting) settings;
  // Scalar ops that a launcher can evaluate (no loads), the `require`s among them, and last the
  // one `grid`.
  Block *top;
  int value_count;
} Kernel;

// Visits a block's own ops. The body may remove or move `op`; what it inserts is not visited.
#define FOR_EACH_OP(op, block)                                                                     \
  for (Op *op = (block)->first, *op##_next; /* NOLINT(bugprone-macro-parentheses): a name */       \
       (op) && (op##_next = (op)->next, true); (op) = op##_next)

// Visits every op below a block, each before those of its regions. `op` must stay linked.
#define WALK_OPS(op, block)                                                                        \
  for (Op *op = (block)->first; op; /* NOLINT(bugprone-macro-parentheses): a name */               \
       (op) = op_walk_next(op, block))

// The step of that walk which enters or leaves a region.
Op *op_walk_across(const Op *op, const Block *root);

static inline Op *op_walk_next(const Op *op, const Block *root) {
  return op->next && !op->regions.count ? op->next : op_walk_across(op, root);
}

// NOLINTBEGIN(bugprone-macro-parentheses): names
#define FOR_EACH_REGION(region, op)                                                                \
  for (Block *region = op_next_region(op, NULL); region; region = op_next_region(op, region))

// The body must not change the value's uses.
#define FOR_EACH_USE(use, value) for (const Use *use = (value)->uses; use; use = use->next)
// NOLINTEND(bugprone-macro-parentheses)

// The first region if `region` is null, and null after the last.
static inline Block *op_next_region(const Op *op, const Block *region) {
  int index = region ? region->index + 1 : 0;
  return index < op->regions.count ? op->regions.items[index] : NULL;
}

static inline Type type_scalar(Element element) {
  return (Type){element, 0, 0};
}

static inline Type type_with(Type type, Element element) {
  return (Type){element, type.rows, type.columns};
}

// Of its rows (axis 0) or its columns (1).
static inline int type_extent(Type type, int axis) {
  return axis ? type.columns : type.rows;
}

static inline Type type_resized(Type type, int axis, int extent) {
  return axis ? (Type){type.element, type.rows, extent}
              : (Type){type.element, extent, type.columns};
}

static inline bool type_is_tile(Type type) {
  return type.rows > 0;
}

static inline bool type_same_shape(Type a, Type b) {
  return a.rows == b.rows && a.columns == b.columns;
}

static inline bool type_equal(Type a, Type b) {
  return a.element == b.element && type_same_shape(a, b);
}

static inline bool op_is(const Op *op, Trait trait) {
  return (opcode_info[op->code].traits & trait) == trait;
}

static inline AttributeKind op_attributes(const Op *op) {
  return opcode_info[op->code].attributes;
}

// How an op's regions run. What follows paths through a kernel switches over this with no
// `default`, and the verifier refuses an op with regions that op_flow does not know.
typedef enum Flow {
  FLOW_STRAIGHT, // It has none.
  FLOW_LOOP,     // Its body runs any number of times.
  FLOW_BRANCH,   // One of two runs.
  FLOW_PARALLEL, // They run once for each grid point or role, all at the same time.
} Flow;

static inline Flow op_flow(const Op *op) {
  switch (op->code) {
  case OP_FOR: return FLOW_LOOP;
  case OP_IF: return FLOW_BRANCH;
  case OP_GRID:
  case OP_ROLES: return FLOW_PARALLEL;
  default: return FLOW_STRAIGHT;
  }
}

// Whether the end of its region can lead back to the start.
static inline bool op_repeats(const Op *op) {
  switch (op_flow(op)) {
  case FLOW_LOOP: return true;
  case FLOW_STRAIGHT:
  case FLOW_BRANCH:
  case FLOW_PARALLEL: break;
  }
  return false;
}

static inline bool op_has_regions(const Op *op) {
  return op->regions.count > 0;
}

static inline Value *op_operand(const Op *op, int index) {
  return op->operands.items[index];
}

static inline Value *op_last_operand(const Op *op) {
  return op->operands.items[op->operands.count - 1];
}

static inline Value *op_result(const Op *op) {
  return op->results.items[0];
}

static inline bool value_is(const Value *value, Opcode code) {
  return value->op && value->op->code == code;
}

static inline bool value_has_trait(const Value *value, Trait trait) {
  return value->op && op_is(value->op, trait);
}

static inline bool value_is_shared(const Value *value) {
  return value->storage == STORAGE_SHARED;
}

static inline Block *value_block(const Value *value) {
  return value->op ? value->op->block : value->block;
}

// The tensor's axis that gives a slice's rows (tile axis 0) or columns (1); -1 if none does.
int slice_axis(const Slice *slice, int tile_axis);
Type slice_type_of(Element element, const Slice *slice);
Type slice_type(const Kernel *kernel, const Slice *slice);

static inline bool access_gathers(const Op *access) {
  return access->slice.index_rows > 0;
}

static inline bool access_gathers_rows(const Op *access) {
  return access_gathers(access) && slice_axis(&access->slice, 1) >= 0;
}

static inline bool kernel_has_views(const Kernel *kernel) {
  for (int i = 0; i < kernel->parameters.count; i++)
    if (kernel->parameters.items[i].is_transposed)
      return true;
  return false;
}

static inline bool access_adapts(const Op *access) {
  return access->slice.sure_width > 0;
}

static inline int access_sure_width(const Op *access) {
  return access_adapts(access) ? access->slice.sure_width : access->slice.width;
}

// Whether it is a load from a tensor that the kernel only reads.
static inline bool op_reads_input(const Kernel *kernel, const Op *op) {
  return op->code == OP_LOAD &&
         kernel->parameters.items[op->slice.parameter].direction == DIRECTION_IN;
}

// Its place among the results of its op.
int value_result_index(const Value *value);

// What `value` is a broadcast of, or else itself.
Value *value_unbroadcast(const Value *value);

// What `value` is a transposition of, or else itself.
static inline Value *value_untransposed(Value *value) {
  return value_is(value, OP_TRANSPOSE) ? op_operand(value->op, 0) : value;
}

// The constant that `value` is, or is a broadcast of; else null.
const Op *value_constant(const Value *value);

// Whether `value` is the constant `number`, or a broadcast of it.
bool value_is_number(const Value *value, double number);

// Whether it is seen to be computed from `iota` and constants alone.
bool value_follows_from_iota(const Value *value);

// Whether `inner` is `outer` or lies within it.
bool block_contains(const Block *outer, const Block *inner);

// Whether any op below the block is of this kind.
bool block_has(const Block *block, Opcode code);

// Whether `op`, or any op in its regions, has `value` as an operand.
bool op_uses(const Op *op, const Value *value);

// Whether `op`, or any op in its regions, has an effect.
bool op_has_effect(const Op *op);

// Visits a value after the operands that it is computed from, going back for as long as they are
// pending. A chain of operands can be as long as the kernel, so the path is not on the stack.
typedef struct SourceWalk {
  Arena *arena;
  bool (*is_pending)(void *context, const Value *value);
  void (*visit)(void *context, Value *value); // After it, the value must not be pending.
  void *context;
  ValueList path;
} SourceWalk;

void walk_sources(SourceWalk *walk, Value *root);

#endif
