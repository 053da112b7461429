// Where a tile can live. The IR gives each value a storage, and the table of instructions says
// which ones each operand may have.
#ifndef SUPPORT_STORAGE_H
#define SUPPORT_STORAGE_H

typedef enum Storage {
  STORAGE_REGISTERS, // Spread over threads by a layout. A scalar is in every thread.
  STORAGE_SHARED,    // In a buffer of shared memory.
} Storage;

#endif
