// Bulk copies: bulk.c moves 16-byte pieces, and tensor.c says which pieces a tensor map's box has.
#ifndef TOOLS_SIM_INSTRUCTIONS_BULK_H
#define TOOLS_SIM_INSTRUCTIONS_BULK_H

#include "tools/sim/instructions/decoder.h"
#include "tools/sim/machine/tensor_map.h"
#include "tools/sim/machine/transfer.h"

// The bytes that one bulk copy moves, as rows in global memory and their place in shared memory.
typedef struct Box {
  TensorMap map; // A plain copy is a box of bytes with one row.
  const Type *type;
  int64_t start[MAX_RANK];
  uint32_t row_bytes, row_pitch, row_count;
} Box;

// Reads and checks the map at the instruction's address `index`, and the coordinates after it.
Box tensor_box(Warp *warp, unsigned lane, int index, bool is_store);

bool tensor_map_is_sound(const TensorMap *map);
// Fills in all but `start`, from a sound map.
void tensor_shape_box(Box *box);
// Does what this tensormap.replace does.
void tensor_map_replace(TensorMap *map, const Instruction *instruction, uint64_t value);

// The global address of the start of the tensor's row, or 0 if the row lies outside the tensor.
uint64_t tensor_row_address(const Box *box, uint32_t row);

// How many bytes of the piece at byte `at` of that row lie in the tensor, whose rows end at `end`.
static inline int tensor_valid_bytes(uint64_t row_address, int64_t at, int64_t end) {
  if (!row_address || at < 0 || at >= end)
    return 0;
  return end - at < GRANULE_BYTES ? (int)(end - at) : GRANULE_BYTES;
}

// Turns a piece as it lies in global memory into what a load writes: fills it from byte `valid`
// on, and rounds any tf32.
void tensor_finish_piece(const Box *box, Datum *piece, int valid);

void decode_bulk(Decoder *decoder);
void decode_tensormap(Decoder *decoder);

#endif
