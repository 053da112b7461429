// libtilec: compiles tile programs to PTX, and launches, verifies, times and compares their
// kernels. The tilec program does all its work through this header. docs/library.md has examples.
//
// - No function prints or exits. One that returns an int gives TILEC_OK or a TILEC_ERROR_, and
//   tilec_error then says why.
// - Any thread may call any function, except that options must not be changed, nor a kernel
//   unloaded or a handle freed, while another thread uses it.
// - What a function gives by pointer belongs to the handle that it came from. A function that takes
//   an index gives NULL past the last. Later releases may add members at the end of such structs.
#ifndef TILEC_H
#define TILEC_H

// What every launcher takes and returns. Generated headers and tilec.h hold this same text.
#ifndef TILEC_INTERFACE_TYPES
#define TILEC_INTERFACE_TYPES

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A tensor in device memory. Strides count elements, and the last axis must be contiguous, or in a
// transposed view the one before. Axes beyond the parameter's rank are not read.
typedef struct {
  void *data;
  int64_t shape[5], stride[5];
} tilec_tensor;

// How to launch. NULL gives the defaults, as zeros do. Later releases may add members at the end.
typedef struct {
  size_t size;       // sizeof(tilec_launch)
  void *stream;      // A CUstream or cudaStream_t of the current context.
  uint32_t flags;    // Of TILEC_LAUNCH_*.
  uint32_t sm_limit; // If not 0, the plan and a persistent grid are for at most this many SMs.
} tilec_launch;

// The kernel may start while the stream's previous one ends, on a GPU that allows it. It still
// waits for that one before it touches memory.
enum { TILEC_LAUNCH_DEPENDENT = 1 };

enum {
  TILEC_OK = 0,
  TILEC_ERROR_ARGUMENT = 1,  // A shape, stride, address, option or `require` is at fault.
  TILEC_ERROR_NO_DRIVER = 2, // There is no CUDA driver, or no GPU.
  TILEC_ERROR_NO_MODULE = 3, // None of the compiled targets runs on this GPU and driver.
  TILEC_ERROR_DRIVER = 4,    // A call to the driver failed.
  TILEC_ERROR_MEMORY = 5,    // The host has no more memory.
  TILEC_ERROR_SOURCE = 6     // From the library alone: the source does not compile.
};

// A tensor, or the number of a scalar parameter. A double cannot hold every i64 or u64, so those
// are `number` plus `tensor.shape[0]`, modulo 2^64: set either, and leave the other 0.
typedef struct {
  tilec_tensor tensor;
  double number;
} tilec_argument;

#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct tilec_options tilec_options;
typedef struct tilec_program tilec_program;
typedef struct tilec_kernel tilec_kernel;
typedef struct tilec_result tilec_result;

// The statuses that no generated launcher gives.
enum {
  TILEC_ERROR_USAGE = 7, // The options do not suit the call, or the kernel.
  TILEC_ERROR_FAILED = 8 // The work could not be done, or what it checks is at fault.
};

// Such as "0.1.0".
const char *tilec_version(void);
const char *tilec_llvm_version(void);

// The message of the calling thread's last failure.
const char *tilec_error(void);

// The source of a built-in kernel, such as "matmul"; NULL if there is none of that name.
const char *tilec_builtin(const char *name);
const char *tilec_builtin_name(int index);

// The same for a standard file, such as "std/softmax.tile", which any source can import.
const char *tilec_standard_file(const char *name);
const char *tilec_standard_file_name(int index);

// ---- Options

// NULL if memory ran out.
tilec_options *tilec_options_new(void);
void tilec_options_free(tilec_options *options);

// The names are the command line's without their dashes, as in ("target", "sm_80,h100") and
// ("stages", "3"). `-D T=bf16` is ("define", "T=bf16"), and the word `M=512` is ("bind", "M=512").
// A switch takes "true" or "false". Of those with no flag, "fallback" adds modules so that every
// later GPU can run one, and "progress" lets the simulator show a long launch's progress on a
// terminal. The strings are copied. A function passes over the options that it has no use for.
int tilec_options_set(tilec_options *options, const char *name, const char *value);

// Gives a file for sources to import, by this path or by the way to it from the importing file's
// name. Both strings are copied. Such a file wins over any on disk, and none is read from there
// unless the option "import-folder", which is `-I`, is set; or the switch "import-beside", which
// says that the source's name is its path.
int tilec_options_add_import(tilec_options *options, const char *path, const char *text,
                             size_t length);

// The names of the targets that are set, such as "sm_90a" for "h100".
const char *tilec_options_target(const tilec_options *options, int index);

// ---- Compiling

enum { TILEC_MOST_SOURCE_BYTES = 1 << 20 }; // Of a source with all that it imports.

// Compiles a source's kernels into a module for each target. With no target, or NULL options, it
// compiles for the current context's GPU; but under ("emit", "ir") it only checks them. `name`
// stands for the source in messages. Whatever the status, free `*program`. After TILEC_ERROR_SOURCE
// it holds the diagnostics.
int tilec_compile(const tilec_options *options, const char *name, const char *source, size_t length,
                  tilec_program **program);

// Frees all that came from the program, and unloads it from the current context. It takes NULL.
void tilec_program_free(tilec_program *program);

enum { TILEC_SEVERITY_NOTE, TILEC_SEVERITY_WARNING, TILEC_SEVERITY_ERROR };

typedef struct {
  int severity;
  int line, column; // From 1, and columns in bytes. Line 0 is the file as a whole.
  const char *message;
  const char *file; // The name of the source, or of an imported file. NULL if it is about neither.
} tilec_diagnostic;

const tilec_diagnostic *tilec_diagnostic_at(const tilec_program *program, int index);

// The paths of the imported files that were read from disk, whether or not the source compiled.
const char *tilec_import_path_at(const tilec_program *program, int index);

// One decision of the compiler. The first three are names for programs, which never change.
typedef struct {
  const char *kind;    // "chose", "rejected", "applied", "declined" or "measured".
  const char *subject; // What: "matrix", "copy-method", "overlap" and so on.
  const char *reason;  // Why: "slower", "has-limit" and so on, or "none".
  const char *text;    // All that, in the words of `--explain`.
  const char *pass;    // That decided it.
  int module;
  const char *kernel, *entry; // The entry is NULL if it is about the kernel as a whole.
  int line, column;
  int parent;       // The index of the remark that it gives a detail of, or -1.
  const char *file; // Of `line`: the name of the source, or of an imported file.
} tilec_remark;

const tilec_remark *tilec_remark_at(const tilec_program *program, int index);

// As the command line prints them: the diagnostics, and the remarks of `--explain`.
const char *tilec_messages(const tilec_program *program);
const char *tilec_remarks(const tilec_program *program);

// Modules are in the order of the targets, and then come any fallbacks. The plan is the JSON of
// docs/launch-plan.md.
const char *tilec_module_target(const tilec_program *program, int module);
const char *tilec_module_ptx(const tilec_program *program, int module);
const char *tilec_module_plan(tilec_program *program, int module);

// ---- Kernels, and their headings

tilec_kernel *tilec_kernel_at(tilec_program *program, int index);

// A NULL name gives the first kernel. NULL if there is no such kernel.
tilec_kernel *tilec_find_kernel(tilec_program *program, const char *name);

const char *tilec_kernel_name(const tilec_kernel *kernel);

// One axis of a tensor. If it has neither a dimension nor a size, it is an expression.
typedef struct {
  const char *spelling; // As in the heading: "M", "64" or "cdiv(K, 2)".
  int dimension;        // The index of the dimension that it is, or -1.
  int64_t size;         // If it was settled at compile time; else -1.
} tilec_extent;

enum { TILEC_IN, TILEC_OUT, TILEC_INOUT };

typedef struct {
  const char *name;
  int direction;
  const char *type;          // Of its elements, such as "bf16".
  const char *type_spelling; // As in the heading: the same, or a constant that "define" can set.
  int bits;                  // Of an element, in memory.
  int rank;                  // 0 for a scalar.
  tilec_extent shape[5];
} tilec_parameter;

// A size that each launch reads off its tensors.
typedef struct {
  const char *name;
  int64_t size; // If "define" fixed it; else -1.
} tilec_dimension;

typedef struct {
  const char *name, *value; // As "define" would take them.
  bool is_auto;             // The compiler chose it, so it may differ between modules.
} tilec_constant;

const tilec_parameter *tilec_kernel_parameter_at(const tilec_kernel *kernel, int index);
const tilec_dimension *tilec_kernel_dimension_at(const tilec_kernel *kernel, int index);
const tilec_constant *tilec_kernel_constant_at(const tilec_kernel *kernel, int module, int index);

// Gives each `out` tensor whose data is NULL its shape and dense strides, from the other arguments.
// It then checks shapes, strides and `require`s as a launch does. It needs no GPU, and reads no
// data.
int tilec_kernel_infer_shapes(const tilec_kernel *kernel, tilec_argument *arguments, int count);

// ---- Launching, in the thread's current context, or else in the primary one of device 0

// Loads the best module for the GPU. A first launch does so too, so call this before a capture.
int tilec_kernel_load(tilec_kernel *kernel);
int tilec_kernel_unload(tilec_kernel *kernel);

// Takes an argument for each of the kernel's parameters. It does not wait for the kernel.
int tilec_kernel_launch(tilec_kernel *kernel, const tilec_launch *launch,
                        const tilec_argument *arguments, int count);

// The kernel as a function, to be cast to the type of its generated launcher, such as
// `int (*)(const tilec_launch *, tilec_tensor a, float scale, tilec_tensor c)`. NULL on failure.
typedef void (*tilec_function)(void);
tilec_function tilec_kernel_function(tilec_kernel *kernel);

// ---- Results, which all the functions below give

// A function that takes a `tilec_result **` leaves there all that it found, and had to say.
// Whatever the status, free it; what came from it goes with it. These all take NULL.
void tilec_result_free(tilec_result *result);

// What the command of the same name writes, for people and as JSON. NULL if there is none.
const char *tilec_result_text(const tilec_result *result);
const char *tilec_result_json(const tilec_result *result);

// Its notes, warnings and errors: one by one, and as the command line prints them.
const tilec_diagnostic *tilec_result_diagnostic_at(const tilec_result *result, int index);
const char *tilec_result_messages(const tilec_result *result);

typedef struct {
  const char *name;
  const void *bytes; // With a zero after them.
  size_t size;
} tilec_file;

// The files that it made.
const tilec_file *tilec_result_file_at(const tilec_result *result, int index);

// Hears of a long call's work as it goes, on a thread of the library's. `so_far` may be read as a
// result until the callback returns. Its text, messages and lists only ever grow. The callback must
// not itself run, verify or time a kernel.
typedef void tilec_callback(void *context, const tilec_result *so_far);

// The files of `tilec compile`, of the kind that "emit" named when the program was compiled. Each
// module gives one, named for its target; but the kind "c" gives a "source" and its "header" for
// them all, and reads the options "prefix" and "embed-cubins". Naming the kind "ptx" or "cubin"
// makes "plans" 1 by default.
int tilec_emit(const tilec_options *options, const tilec_program *program, tilec_result **result);

// ---- Running on arrays in host memory

// An array in host memory, as NumPy's array interface describes one.
typedef struct {
  void *data;
  // Such as "<f2", "<i8" or "|b1". The types that NumPy lacks are raw: "<V2" is bf16, and "|V1" an
  // 8-bit float, or one element of a packed type.
  const char *type;
  int rank;
  int64_t shape[5], stride[5]; // Strides count bytes.
} tilec_array;

// Gives a tensor an array, where ("bind", "a=a.npy") gives it a file. The description is copied,
// and the data is not.
int tilec_options_bind_array(tilec_options *options, const char *name, const tilec_array *array);

// Runs a kernel once and waits for it, as `tilec run` does: the program's only kernel or the
// option "kernel", for its first target, on the option "device". Each parameter must be bound.
// Inputs are cast to their parameters' types. An output's array must have its parameter's type,
// and is written in place. An output's file is not written: the result holds its new contents.
// With "check-indices", the device "ref" warns of reads by an index that is out of range.
// The result's text is what the kernel printed, even if an assertion then failed; but a GPU's
// driver writes that to standard output itself.
int tilec_run(const tilec_options *options, const tilec_program *program, tilec_result **result);

// ---- Verifying

// From the best to the worst.
typedef enum {
  TILEC_VERDICT_SKIPPED, // Nothing ran.
  TILEC_VERDICT_NOTHING, // Rightly, nothing was written.
  TILEC_VERDICT_RIGHT,
  TILEC_VERDICT_UNSURE, // The results differ, and rounding may or may not be why.
  TILEC_VERDICT_WRONG
} tilec_verdict;

// One output, against the reference evaluator's. An element's margin is the most that rounding can
// move it.
typedef struct {
  const char *name;
  tilec_verdict verdict;
  bool is_exact;           // Nothing rounds, so every margin is 0.
  int64_t count, written;  // Its elements, and those of them that the kernel should write.
  int64_t wrong;           // Elements beyond their margins.
  int64_t excused;         // Elements that are far off, but within their margins.
  const char *pattern;     // Why those do not look like rounding; or NULL.
  double error, tolerance; // Relative norms. Both are 0 if it is exact, or an element is wrong.

  // Of the first wrong element, if there is one.
  int rank;
  int64_t index[5];
  double got, wanted, margin;
  bool is_unchanged; // It still has its value from before the launch.
} tilec_output_check;

typedef enum {
  TILEC_FINDING_COMPARED,      // A case ran; see `outputs`.
  TILEC_FINDING_STRAY_WRITE,   // It changed memory that is no output's element.
  TILEC_FINDING_LAUNCH_FAILED, // The result's messages say why.
  TILEC_FINDING_UNREACHED,     // No sizes that are allowed reach this entry.
  TILEC_FINDING_EMPTY_TENSORS  // The kernel is right when any one of these sizes is 0.
} tilec_finding_kind;

// What became of a case, which is one launch on sizes and values that were chosen for it.
typedef struct {
  tilec_finding_kind kind;
  tilec_verdict verdict;
  const char *target, *kernel;
  const char *entry; // NULL if none was launched.
  const char *text;  // All that follows, as the command words it.

  int size_count; // Of the dimensions and the scalars.
  const char *const *size_names;
  const double *sizes;
  const char *values; // What the tensors held, such as "integer" or "real"; or NULL.
  bool is_padded;     // There were gaps between their rows.
  int line;           // Of the source, if the case was made to reach it; or 0.

  int output_count;
  const tilec_output_check *const *outputs;
  const char *stray_tensor; // A stray write changed the byte at `stray_offset` from its start.
  int64_t stray_offset;
  const char *imported_file; // That `line` is in; NULL for the source itself.
} tilec_finding;

// Checks each kernel of a program on each target against the reference evaluator, as `tilec verify`
// does, by the options "bind", "device", "seed" and "quick". It gives TILEC_ERROR_FAILED if a case
// is wrong, and warns of what it could not check. Unless it is NULL, `callback` is called after
// each finding.
int tilec_verify(const tilec_options *options, const tilec_program *program,
                 tilec_callback *callback, void *context, tilec_result **result);

const tilec_finding *tilec_verify_finding_at(const tilec_result *result, int index);

// ---- Timing

// The time of one launch.
typedef struct {
  const char *entry, *card; // What ran, and where.
  bool is_predicted;        // By the simulator. Otherwise it was measured.
  double seconds;           // If it was measured, the median of several batches of launches,
  double least_seconds, most_seconds; // and these are the fastest batch's and the slowest's.
  double flop, bytes;                 // Of the kernel's dots, and of its tensors.

  // These are 0 and NULL unless the device is "sim".
  double roofline_seconds; // The least that this work takes at the card's peaks.
  const char *bound;       // What holds the time up, named as in the JSON: "matrix", "dram", ...
} tilec_timing;

// A choice of tiles, stages, warps and cluster that "tune" has timed.
typedef struct {
  const char *flags; // As on the command line: "-D BM=128 --stages 3".
  double seconds;
} tilec_candidate;

// `tilec bench`: compiles a kernel, and times it on the GPU; or, if the "device" is "sim", predicts
// its time. It also reads the options "bind", "seed", "gpu", "dependent-launch", "tune" and
// "explain". Unless it is NULL, `callback` is called after compiling, and after each timing.
int tilec_bench(const tilec_options *options, const char *name, const char *source, size_t length,
                tilec_callback *callback, void *context, tilec_result **result);

// Once "tune" has ended, the timing is that of the fastest candidate. Each gives NULL if there is
// none.
const tilec_timing *tilec_bench_timing(const tilec_result *result);
const tilec_candidate *tilec_bench_candidate_at(const tilec_result *result, int index);
const tilec_candidate *tilec_bench_fastest(const tilec_result *result);

// ---- Comparing

// `tilec compare`: compiles each kernel for each target, and for each value of the lists that
// ("vary", "stages=2,3") or ("vary", "define=BK=32,64") give. It also reads the options "bind",
// "no-time", "stats", "explain", "baseline" and "max-slowdown". The text keeps within the option
// "width", if that is set, and the switch "colour" adds a terminal's colours.
// If only some kernel or count fails, the result has the comparison whatever the status.
int tilec_compare(const tilec_options *options, const char *name, const char *source, size_t length,
                  tilec_result **result);

// The comparison in two more forms, beside the result's text and JSON. The page needs no other
// file.
const char *tilec_compare_markdown(const tilec_result *result);
const char *tilec_compare_html(const tilec_result *result);

// One kernel, compiled for one GPU with one value of each list.
typedef struct {
  const char *kernel, *target;
  const char *label;          // Unique within its kernel: "sm_80 BK=32".
  const char *refusal;        // Why it does not compile, or NULL.
  const tilec_timing *timing; // NULL if it has none.
} tilec_column;

// A way in which a column falls short of the baseline. It does not make tilec_compare fail.
typedef struct {
  bool is_regression; // Otherwise the baseline guards something that could not be checked.
  const char *kernel, *label, *message;
} tilec_baseline_finding;

const tilec_column *tilec_compare_column_at(const tilec_result *result, int index);
const tilec_baseline_finding *tilec_compare_finding_at(const tilec_result *result, int index);

// As tilec_import_path_at.
const char *tilec_compare_import_path_at(const tilec_result *result, int index);

// ---- The other commands

enum { TILEC_MOST_PTX_BYTES = 32 << 20 };

// `tilec check`: judges any PTX, and with a "target" whether that GPU loads it. If it has errors,
// the status is TILEC_ERROR_SOURCE, and the result has its text and JSON all the same.
int tilec_check_ptx(const tilec_options *options, const char *name, const char *ptx, size_t length,
                    tilec_result **result);

// `tilec targets`: describes what a name or a list stands for, or with NULL all targets.
int tilec_describe_targets(const char *names, tilec_result **result);

// `tilec compress`: splits the 2:4 sparse array that is bound to "dense" into the .npy files
// "values" and "indices", which `expand` takes.
int tilec_compress(const tilec_options *options, tilec_result **result);

typedef struct {
  const char *name, *value;
} tilec_variable;

// `tilec sim`: the environment in which another program gets the simulator as its CUDA driver, with
// a GPU for each "target". It also reads "time", "time-only", "stats" and "unwritten".
int tilec_simulator_environment(const tilec_options *options, tilec_result **result);
const tilec_variable *tilec_simulator_variable_at(const tilec_result *result, int index);

// ---- Reading a user's words

// The target that one name stands for, such as "sm_90a" for "h100"; NULL if it is unknown.
const char *tilec_target_name(const char *spelling);

// Finds a user's word among `choices`, which may hold NULLs. If it is not there, the message is
// worded as the options' are: "unknown `what` 'jsno'; did you mean 'json'?".
int tilec_choose(const char *what, const char *word, const char *const *choices, int count,
                 int *index);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
