// The part of libtilec that runs kernels on host arrays, and verifies them.
#ifndef TILEC_VERIFY_H
#define TILEC_VERIFY_H

#include "tilec.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// ---- Running on host memory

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
int tilec_run(const tilec_options *options, const tilec_program *program, tilec_result **result);

// ---- Verifying. Later releases may add members at the end of these structs.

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
} tilec_finding;

// It is called on a thread of the library's, and must not itself run, verify or time a kernel.
typedef void tilec_finding_callback(void *context, const tilec_finding *finding);

// Checks each kernel of a program on each target against the reference evaluator, as `tilec verify`
// does, by the options "bind", "device", "seed" and "quick". It gives TILEC_ERROR_FAILED if a case
// is wrong, and warns of what it could not check. `on_finding` may be NULL, or hears of each case
// as it ends, by a pointer that lasts for that call.
int tilec_verify(const tilec_options *options, const tilec_program *program,
                 tilec_finding_callback *on_finding, void *context, tilec_result **result);

// NULL past the last.
const tilec_finding *tilec_result_finding_at(const tilec_result *result, int index);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
