// Where a tile can live. The IR gives each value a storage, and the table of instructions says
// which ones each operand may have.
#ifndef SUPPORT_STORAGE_H
#define SUPPORT_STORAGE_H

#include <stdbool.h>

typedef enum Storage {
  STORAGE_REGISTERS, // Spread over threads by a layout. A scalar is in every thread.
  STORAGE_SHARED,    // In a buffer of shared memory.
  // In registers, in an order that only a matrix instruction knows. The value's layout says no more
  // than how many registers it takes, and which part of the tile each warp holds.
  STORAGE_OPAQUE,
  STORAGE_TENSOR_MEMORY, // Beside Blackwell's tensor cores. No pass puts a tile there.
} Storage;

typedef unsigned StorageSet;

enum {
  IN_REGISTERS = 1 << STORAGE_REGISTERS,
  IN_SHARED = 1 << STORAGE_SHARED,
  IN_OPAQUE = 1 << STORAGE_OPAQUE,
  IN_TENSOR_MEMORY = 1 << STORAGE_TENSOR_MEMORY,
};

static inline bool storage_set_has(StorageSet set, Storage storage) {
  return set >> storage & 1;
}

// The set must not be empty.
static inline Storage storage_set_first(StorageSet set) {
  return (Storage)__builtin_ctz(set);
}

static inline const char *storage_name(Storage storage) {
  static const char *const names[] = {[STORAGE_REGISTERS] = "registers",
                                      [STORAGE_SHARED] = "shared memory",
                                      [STORAGE_OPAQUE] = "opaque registers",
                                      [STORAGE_TENSOR_MEMORY] = "tensor memory"};
  return names[storage];
}

#endif
