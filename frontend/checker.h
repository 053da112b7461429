// The checker walks a kernel's syntax once, folding constants, inlining functions and building IR
// as it goes. Each expression gives an Operand. A faulty one gives OPERAND_ERROR, which every rule
// passes on in silence, so one mistake makes one message and the walk goes on.
#ifndef FRONTEND_CHECKER_H
#define FRONTEND_CHECKER_H

#include "frontend/program.h"
#include "ir/build.h"
#include "ir/print.h"

typedef enum OperandKind {
  OPERAND_ERROR,
  OPERAND_CONSTANT,  // A number or a bool, known now.
  OPERAND_VALUE,     // A scalar or a tile, known at run time.
  OPERAND_TYPE,      // `f16`
  OPERAND_TILE_TYPE, // `f16[M, N]`
  OPERAND_TENSOR,
  OPERAND_NOTHING, // From a built-in that has no result. Only a call statement may get it.
} OperandKind;

typedef struct Operand {
  OperandKind kind;
  Location location;
  Type type;   // Of all but a tensor.
  bool adapts; // A constant of 64 bits that has no type yet; alone it is an i32 or an f32,
               // or a u64 if it is 2^63 or more.
  union {
    int64_t integer; // Also a bool.
    double real;
    Value *value;
    int parameter;
  };
} Operand;

typedef enum BindingKind {
  BINDING_CONSTANT,
  BINDING_DIMENSION,
  BINDING_PARAMETER,
  BINDING_INDEX,
  BINDING_LET,
  BINDING_VAR,
} BindingKind;

typedef struct Binding {
  Name name;
  BindingKind kind;
  Operand operand;
  const char *auto_name;       // An `auto` constant that it depends on.
  int call_depth;              // Only its own function sees it.
  const void *collected_for;   // The last list of assigned vars that it joined.
  struct Binding *older;       // The one declared before it...
  struct Binding *older_alike; // ...and the one before it in its bucket.
} Binding;

// A function that is being inlined.
typedef struct Call {
  const Function *function;
  const struct Call *caller;
  int depth;
} Call;

typedef struct Checker {
  Arena *arena;
  Reporter reporter;
  const Program *program;
  const File *file; // Of the code that is being checked.
  Kernel *kernel;
  Builder builder;
  Op *grid;
  ValueMap hoisted; // From values of the body to their copies in the top block.
  ValueMap clamps;  // See clamps.c.
  Binding *newest, *buckets[256];
  // A kernel may inline a million calls, so these two reuse their memory.
  Binding *spare;          // Out of scope, and linked by `older`.
  LIST(Operand) arguments; // Of the calls that are being checked, innermost last.
  const Call *call;
  const char *auto_name; // An `auto` constant that the current top-level statement has read.
  Diagnostics held;      // See debug.c.
  int depth, steps;
  bool drops_debugging; // By `-D NDEBUG=1`.
  bool is_in_shape;     // Of a parameter.
  bool is_moot;         // The value does not matter, as on the right of `false &&`.
} Checker;

static inline bool element_is_integer(Element element) {
  return element != ELEMENT_BOOL && !element_info[element].is_float;
}

static inline bool operand_is_float(Operand operand) {
  return element_info[operand.type.element].is_float;
}

static inline Operand operand_of(Value *value, Location location) {
  return (Operand){OPERAND_VALUE, location, value->type, .value = value};
}

// The builder, set to give new ops this location.
static inline Builder *builder_for(Checker *checker, Location location) {
  checker->builder.location = location;
  return &checker->builder;
}

// checker.c: errors, limits and names.

// New ops go to a block that is no part of the kernel, until the builder is moved.
Checker checker_start(Arena *arena, const Program *program, Kernel *kernel, Reporter reporter);

// Reports an error and returns OPERAND_ERROR.
PRINTF_LIKE(3) Operand refuse(Checker *checker, Location location, const char *format, ...);

// For errors that the value of an `auto` can cause; see diagnose_with_advice.
PRINTF_LIKE(4)
Operand refuse_with_advice(Checker *checker, Location location, const char *advice,
                           const char *format, ...);
void warn(Checker *checker, Location location, const char *message);
const char *describe(Checker *checker, Operand operand);
// Counts a step of the walk, one level deeper until `leave`. False past a limit; then do not leave.
bool enter(Checker *checker, Location location);
void leave(Checker *checker);
Binding *scope_find(const Checker *checker, const char *name);
Binding *scope_declare(Checker *checker, Name name, BindingKind kind, Operand operand);
// Whether a function that is being inlined, or the kernel, has declared the name.
bool scope_is_callers(const Checker *checker, const char *name);
// Forgets what was declared after `newest`.
void scope_close(Checker *checker, const Binding *newest);
// The function or the constant of a file that the name stands for, unless a binding hides it.
const Global *global_find(const Checker *checker, const char *name);
bool is_builtin(const char *name);

// unknown.c

// Refuses the name of a name, a call or a slice, with a way out if one is sure.
Operand refuse_unknown(Checker *checker, const Expression *use);

// alike.c

// Whether two values are computed alike, and so are equal unless they read a tensor that changes.
// It gives up on large ones.
bool values_are_alike(const Value *a, const Value *b);

// clamps.c: `max(t, 1)` where `amax(t, 1)` is meant.

// Sees each call of a built-in.
void note_clamp(Checker *checker, const Expression *call, Operand result);
// Sees each operator, and warns of `t - max(t, 1)` and its like.
void warn_if_clamp_reduces(Checker *checker, Opcode code, Operand left, Operand right);
// Sees each value of the wrong shape, and warns if one element for each of its rows is wanted.
void warn_if_clamp_misfits(Checker *checker, Operand operand, Type wanted);

// constant.c

Operand constant_of_number(Number number, Location location);
Operand constant_of_bool(bool truth, Location location);
// The built-in constant of that name: a type, `true`, `false` or `inf`. Else OPERAND_ERROR.
Operand constant_named(const char *name, Location location);
const char *constant_name_at(int index); // Null past the last.
double constant_real(Operand constant);
const char *constant_text(Checker *checker, Operand constant);
// Operands that all adapt and are all floats or all integers, or else all of one type.
Operand constant_fold(Checker *checker, Opcode code, const Operand *operands, Location location);
Operand constant_cast(Operand constant, Element element);

// typing.c. `role` says what an operand is for, such as "a loop's bound".

// These return the operand, converted, or OPERAND_ERROR.
Operand need_data(Checker *checker, Operand operand, const char *role);
Operand need_condition(Checker *checker, Operand operand, const char *role);
Operand need_tile(Checker *checker, Operand operand, const char *role);
Operand need_scalar(Checker *checker, Operand operand, const char *role);
Operand need_index(Checker *checker, Operand operand, const char *role); // An i32 scalar.
// The same, or a tile, for a place in a tensor. A wider integer that is beyond every tensor stays
// so.
Operand need_position(Checker *checker, Operand operand, const char *role);
// Adapts and broadcasts.
Operand need_type(Checker *checker, Operand operand, Type type, const char *role);
bool need_element(Checker *checker, Operand type, const char *role, Element *element);
bool need_integer_constant(Checker *checker, Operand operand, const char *role, int64_t *integer);
bool need_extent(Checker *checker, Operand operand, int *extent);
bool need_size_within_limit(Checker *checker, Type type, Location location);
// The shape that all the operands broadcast to.
bool common_shape(Checker *checker, Name name, const Operand *operands, int count, Type *shape);
// The IR value of data; a placeholder for OPERAND_ERROR, since the kernel will be dropped.
Value *value_of(Checker *checker, Operand operand);
Operand apply_cast(Checker *checker, Operand operand, Element element, Location location);
// An elementwise op, which `name` spells in messages.
Operand apply(Checker *checker, Opcode code, Name name, const Operand *operands);

// expression.c

Operand check_expression(Checker *checker, const Expression *expression);
// What the name of a name, a call or a slice stands for.
Operand check_name(Checker *checker, const Expression *expression);

// call.c

// Checks a call that must have `count` results. A call statement has 0.
void check_call(Checker *checker, const Expression *call, Operand *results, int count);
// Checks as many expressions as `count`, or else one call that has so many results.
void check_values(Checker *checker, ExpressionList values, Operand *results, int count);

// builtin.c

// Checks a call of a built-in function; false if there is none of that name.
bool check_builtin(Checker *checker, const Expression *call, Operand *result);
const char *builtin_name_at(int index); // Null past the last.

// slice.c

Operand check_slice(Checker *checker, const Expression *slice);
// A read that check_slice has given, with `filling` wherever it is out of range.
Value *build_padded_read(Builder *at, Value *read, Value *filling);
void check_write(Checker *checker, const Statement *statement);
// False if the call names no atomic. `old` is null if the old values are not wanted.
bool check_atomic(Checker *checker, const Expression *call, Operand *old);

// debug.c

// Checks a call of `print` or `assert`; false if it is neither.
bool check_debug_call(Checker *checker, const Expression *call);
const char *debug_name_at(int index); // Null past the last.
// Reports what `print` and `assert` said while constants were computed, unless NDEBUG is set.
void report_held(Checker *checker, const Diagnostics *held);

// statement.c

// Checks statements in the current scope, which the caller closes.
void check_statements(Checker *checker, StatementList statements);

// packed_writes.c

void check_packed_writes(Checker *checker); // Of the finished kernel.

// size.c

void check_size(Checker *checker);

// launch.c

typedef enum LaunchUse { LAUNCH_SHAPE, LAUNCH_GRID, LAUNCH_REQUIRE } LaunchUse;

// Checks an expression that the launcher evaluates. Returns a value of the top block, or null.
Value *check_launch_value(Checker *checker, const Expression *expression, LaunchUse use);
void check_require(Checker *checker, const Statement *statement);

#endif
