// Tables of other languages' words. A row's words are separated by spaces.
#include "frontend/habits.h"

#include "frontend/checker.h"

#include <ctype.h>
#include <string.h>

typedef struct Habit {
  HabitKind kind;
  const char *words, *advice;
} Habit;

static const char power[] = "multiply, as in `x * x`, or for x > 0 write `exp2(y * log2(x))`";
static const char block_index[] =
    "the grid names each block's indices, as `i` in `grid (i < cdiv(N, BLOCK))`";
static const char no_threads[] =
    "a kernel works on whole tiles, and threads, barriers and shared memory are the compiler's";
static const char loop[] = "a loop is written `for i in 0 .. n`, and for a step of B, as "
                           "`for i in 0 .. cdiv(n, B)` with `i * B` inside";
static const char cast[] = "a cast is a call of the type, as in `f16(x)`";

static const Habit habits[] = {
    {HABIT_TOKEN, "?", "choose with `where(condition, a, b)`"},
    {HABIT_TOKEN, "@", "the matrix product is `dot(a, b)`"},
    {HABIT_TOKEN, "**", power},
    {HABIT_TOKEN, "and", "write `&&`"},
    {HABIT_TOKEN, "or", "write `||`"},
    {HABIT_TOKEN, "is", "compare with `==`"},
    {HABIT_TOKEN, "as", cast},
    {HABIT_TOKEN, "-=", "write `x = x - y`"},
    {HABIT_TOKEN, "*=", "write `x = x * y`"},
    {HABIT_TOKEN, "/=", "write `x = x / y`"},
    {HABIT_TOKEN, "%= &= |= ^= <<= >>=", "write the operation out, as in `x = x | y`"},
    {HABIT_TOKEN, "++", "write `x += 1`"},
    {HABIT_TOKEN, "->", "a function's results take their own types, and a kernel has none"},

    {HABIT_PREFIX, "not", "write `!`"},
    {HABIT_PREFIX, "lambda", "define a function outside the kernel: `fn f(x) { return ... }`"},

    {HABIT_STATEMENT, "while do loop", "use `for` up to a bound, with an `if` inside"},
    {HABIT_STATEMENT, "break",
     "compute the loop's bound first, or keep a `var` that says when it is done, and put the body "
     "under an `if`"},
    {HABIT_STATEMENT, "continue", "put the rest of the loop's body under an `if`"},
    {HABIT_STATEMENT, "pass", "a block may be empty"},
    {HABIT_STATEMENT, "elif elseif elsif", "write `else if`"},
    {HABIT_STATEMENT, "switch match case", "write a chain of `if` and `else if`"},
    {HABIT_STATEMENT, "def func function void __global__ __device__",
     "write `kernel name(...) grid (...) { ... }`, or outside kernels `fn name(x) { ... }`"},
    {HABIT_STATEMENT, "const constexpr", "name a constant with `let`"},
    {HABIT_STATEMENT, "from include use using", "write `import \"file.tile\"`"},
    {HABIT_STATEMENT, "del", "a name lasts to the end of its block, and costs nothing once unused"},
    {HABIT_STATEMENT, "__shared__", no_threads},

    {HABIT_ITERABLE, "range static_range xrange arange serial Pipelined", loop},

    {HABIT_NAME, "None NULL nullptr", "leave an optional part out under an `if` on a constant"},
    {HABIT_NAME, "nan NaN NAN", "write `0.0 / 0.0`"},
    {HABIT_NAME, "pi PI M_PI", "define it: `let PI = 3.14159265358979`"},
    {HABIT_NAME, "pid blockIdx program_id", block_index},
    {HABIT_NAME, "threadIdx blockDim tid warpSize", no_threads},
    {HABIT_NAME, "gridDim", "the grid's extents are the expressions in `grid (...)`"},
    {HABIT_NAME, "constexpr", "constants go in a kernel's heading: `kernel k<BLOCK = 128>`"},

    {HABIT_CALL, "program_id bid get_group_id", block_index},
    {HABIT_CALL, "num_programs num_blocks",
     "the grid's extents are the expressions in `grid (...)`"},
    {HABIT_CALL, "load",
     "read a slice, `x[i +: N]`, which needs no mask: it gives zero out of range"},
    {HABIT_CALL, "store",
     "assign to a slice, `y[i +: N] = t`, which needs no mask: a write out of range is dropped"},
    {HABIT_CALL, "make_block_ptr make_tensor_descriptor advance",
     "there are no pointers; slice the tensor: `x[i +: M, j +: N]`"},
    {HABIT_CALL, "gather take take_along_axis index_select",
     "index with a tile: `x[rows, j +: N]`"},
    {HABIT_CALL, "arange", "`iota(N)` is the row 0 to N - 1"},
    {HABIT_CALL, "range static_range", loop},
    {HABIT_CALL, "pow powf __powf power square", power},
    {HABIT_CALL, "to astype cast static_cast", cast},
    {HABIT_CALL, "float", "the type is `f32`, and infinity is `inf`"},
    {HABIT_CALL, "not", "write `!`"},
    {HABIT_CALL, "ones ones_like full_like", "write `full(f32[M, N], 1.0)`"},
    {HABIT_CALL, "zeros_like empty empty_like", "write `zeros(f32[M, N])`"},
    {HABIT_CALL, "clamp clip", "write `min(max(x, low), high)`"},
    {HABIT_CALL, "mean average", "divide `sum(t, axis)` by the count"},
    {HABIT_CALL, "any", "`amax(t, axis)` of bools is \"any\""},
    {HABIT_CALL, "all", "`amin(t, axis)` of bools is \"all\""},
    {HABIT_CALL, "reduce", "the reductions are `sum`, `amax` and `amin`"},
    {HABIT_CALL, "sort topk", "`argsort(t, axis)` gives the positions in order"},
    {HABIT_CALL, "softmax", "write `let e = exp(t - amax(t, 1))`, and then `e / sum(e, 1)`"},
    {HABIT_CALL, "len size shape numel",
     "a tensor's extents are the names in its heading, as `N` in `x: f32[N]`"},
    {HABIT_CALL, "expand_dims unsqueeze squeeze broadcast broadcast_to",
     "a tile always has two axes, and extents of 1 broadcast by themselves; `transpose` makes a "
     "row a column"},
    {HABIT_CALL, "split chunk",
     "read each part of a named tile: `t[0 +: M, 0 +: N]`, or for the even columns "
     "`t[transpose(iota(M)), 2 * iota(N)]`"},
    {HABIT_CALL, "join interleave",
     "`concat(a, b, 1)` sets two tiles side by side, and to interleave their columns, write "
     "`reshape(concat(reshape(a, M*N, 1), reshape(b, M*N, 1), 1), M, 2*N)`"},
    {HABIT_CALL, "flip", "`t[transpose(iota(M)), N - 1 - iota(N)]` reverses each row"},
    {HABIT_CALL, "atomic_cas atomic_xchg atomic_sub atomic_and atomic_or atomic_xor",
     "the atomics are `atomic_add`, `atomic_max` and `atomic_min`"},
    {HABIT_CALL, "static_print",
     "`print(\"label\", x)` shows a constant too, when the kernel runs"},
    {HABIT_CALL, "fma fmaf", "write `a * b + c`, which fuses"},
    {HABIT_CALL, "isnan", "write `x != x`"},
    {HABIT_CALL, "isinf isfinite", "compare `abs(x)` with `inf`"},
    {HABIT_CALL, "sign copysign", "choose with `where(x < 0, a, b)`"},
    {HABIT_CALL, "mod fmod remainder", "`%` is the remainder of integers"},
    {HABIT_CALL, "div fdiv divide floordiv floor_divide",
     "divide with `/`, which truncates integers"},
    {HABIT_CALL, "isqrt", "for an i32, `i32(sqrt(f32(x)))` may be off by one, so check its square"},
    {HABIT_CALL, "tan", "write `sin(x) / cos(x)`"},
    {HABIT_CALL, "log10", "write `log(x) / log(10.0)`"},
    {HABIT_CALL, "expm1", "write `exp(x) - 1.0`, which is less exact near 0"},
    {HABIT_CALL, "erfc", "write `1.0 - erf(x)`, which is less exact for large x"},
    {HABIT_CALL, "rand randn randint", "the standard file std/random.tile has random numbers"},
    {HABIT_CALL, "static_assert", "write `require condition`"},
    {HABIT_CALL, "multiple_of max_contiguous assume",
     "the compiler needs no hints; `require` states a condition on sizes"},
    {HABIT_CALL, "__syncthreads debug_barrier barrier", no_threads},

    {HABIT_MEMBER, "T t mT trans transpose", "write `transpose(t)`"},
    {HABIT_MEMBER, "to astype float half int", cast},
    {HABIT_MEMBER, "shape size numel",
     "a tensor's extents are the names in its heading, and a tile's are those of its slice"},
    {HABIT_MEMBER, "dtype type element_ty", "name the type with a constant: `kernel k<T = f16>`"},
    {HABIT_MEMBER, "stride strides", "a tensor brings its strides, and a slice uses them"},
    {HABIT_MEMBER, "max", "write `amax(t, axis)`"},
    {HABIT_MEMBER, "min", "write `amin(t, axis)`"},
    {HABIT_MEMBER, "sum", "write `sum(t, axis)`"},

    {HABIT_TUPLE, "zeros empty", "a shape goes with its type, as in `zeros(f32[M, N])`"},
    {HABIT_TUPLE, "full ones", "a shape goes with its type, as in `full(f32[M, N], 1.0)`"},
    {HABIT_TUPLE, "reshape view", "write `reshape(t, M, N)`"},
    {HABIT_TUPLE, "concat cat concatenate hstack vstack", "write `concat(a, b, axis)`"},
};

static const char *const synonyms[][2] = {
    {"float float32 fp32", "f32"},
    {"half float16 fp16 __half", "f16"},
    {"bfloat16 __nv_bfloat16", "bf16"},
    {"double float64 fp64", "f64"},
    {"float8e4nv float8_e4m3fn", "e4m3"},
    {"float8e5 float8_e5m2", "e5m2"},
    {"int int32 int32_t", "i32"},
    {"int64 int64_t long", "i64"},
    {"int16 int16_t short", "i16"},
    {"int8 int8_t", "i8"},
    {"uint8 uint8_t", "u8"},
    {"uint16 uint16_t", "u16"},
    {"uint32 uint32_t uint unsigned", "u32"},
    {"uint64 uint64_t", "u64"},
    {"int1 i1 bool_", "bool"},
    {"True", "true"},
    {"False", "false"},
    {"INFINITY infinity Inf", "inf"},
    {"matmul mm mma gemm", "dot"},
    {"maximum fmax fmaxf", "max"},
    {"minimum fmin fminf", "min"},
    {"reduce_max", "amax"},
    {"reduce_min", "amin"},
    {"reduce_sum", "sum"},
    {"select", "where"},
    {"trans permute", "transpose"},
    {"ceil_div ceildiv", "cdiv"},
    {"next_power_of_2", "pow2"},
    {"fabs fabsf absolute", "abs"},
    {"expf __expf", "exp"},
    {"exp2f", "exp2"},
    {"ln logf __logf", "log"},
    {"log2f", "log2"},
    {"sqrtf", "sqrt"},
    {"rsqrtf", "rsqrt"},
    {"tanhf", "tanh"},
    {"erff", "erf"},
    {"sinf", "sin"},
    {"cosf", "cos"},
    {"floorf", "floor"},
    {"ceilf", "ceil"},
    {"rint rintf", "round"},
    {"umulhi __umulhi", "mulhi"},
    {"cat concatenate hstack vstack", "concat"},
    {"repeat_interleave", "repeat"},
    {"printf device_print", "print"},
    {"device_assert", "assert"},
    {"atomicAdd", "atomic_add"},
    {"atomicMax", "atomic_max"},
    {"atomicMin", "atomic_min"},
};

static bool is_among(const char *word, const char *words) {
  size_t length = strlen(word);
  while (*words) {
    size_t span = strcspn(words, " ");
    if (span == length && !strncmp(words, word, length))
      return true;
    words += span + (words[span] == ' ');
  }
  return false;
}

const char *habit_advice(HabitKind kind, const char *word) {
  for (int i = 0; i < COUNT_OF(habits); i++)
    if (habits[i].kind == kind && is_among(word, habits[i].words))
      return habits[i].advice;
  return NULL;
}

const char *habit_synonym(const char *word) {
  for (int i = 0; i < COUNT_OF(synonyms); i++)
    if (is_among(word, synonyms[i][0]))
      return synonyms[i][1];
  return NULL;
}

const char *habit_standard_import(Arena *arena, const char *name) {
  const char *function = arena_format(arena, "\nfn %s(", name);
  const char *constant = arena_format(arena, "\nlet %s ", name);
  for (const Source *file = frontend_standard_files; file->name; file++)
    if (strstr(file->text, function) || strstr(file->text, constant))
      return arena_format(arena, "add `import \"%s\"`", file->name);
  return NULL;
}

// For `tl.load`, `np.float32` and the like.
static const char *advise_on_module(Arena *arena, const char *member) {
  if (is_among(member, "max min")) // Theirs reduce.
    return habit_advice(HABIT_MEMBER, member);
  const char *advice = habit_advice(HABIT_CALL, member);
  advice = advice ? advice : habit_advice(HABIT_NAME, member);
  if (advice)
    return advice;
  const char *synonym = habit_synonym(member);
  if (synonym)
    return arena_format(arena, "write `%s`", synonym);
  if (is_builtin(member) || constant_named(member, (Location){0}).kind != OPERAND_ERROR)
    return "built-ins have no prefix";
  const char *import = habit_standard_import(arena, member);
  if (import)
    return arena_format(arena, "%s, and write `%s`", import, member);
  return arena_format(arena, "there are no modules, and no built-in is named `%s`", member);
}

const char *habit_of_member(Arena *arena, const char *owner, const char *member) {
  if (is_among(owner, "tl triton np numpy torch jnp math libdevice ct F"))
    return arena_format(arena, "there is no `%s.%s`; %s", owner, member,
                        advise_on_module(arena, member));
  const char *advice = is_among(member, "x y z") ? habit_advice(HABIT_NAME, owner) : NULL;
  if (advice)
    return arena_format(arena, "there is no `%s`; %s", owner, advice);
  advice = habit_advice(HABIT_MEMBER, member);
  advice = advice ? advice : habit_advice(HABIT_CALL, member);
  return arena_format(arena, "values have no members; %s",
                      advice ? advice : "a function takes them as arguments, as in `exp(t)`");
}

// What follows `word` and any blanks at the start of the text; '\n' for its end, and 0 if the text
// does not start so.
static int after_word(const char *text, size_t length, const char *word) {
  size_t at = strlen(word);
  if (length < at || strncmp(text, word, at) != 0)
    return 0;
  while (at < length && (text[at] == ' ' || text[at] == '\t'))
    at++;
  return at < length ? (unsigned char)text[at] : '\n';
}

// Prose may start with these words too, so what follows them must look like C.
const char *habit_of_comment(const char *comment, size_t length) {
  int after_include = after_word(comment, length, "#include");
  if (after_include == '"' || after_include == '<')
    return "`#` starts a comment, so this includes nothing; write `import \"file.tile\"`";
  if (isupper(after_word(comment, length, "#define ")))
    return "`#` starts a comment, so this defines nothing; write `let NAME = value`";
  if (after_word(comment, length, "#endif") == '\n')
    return "`#` starts a comment, so the lines before this always count; use `if` on a constant";
  return NULL;
}
