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
