// A buffer is the memory that holds a tile outside the registers, and the order of its bytes.
#ifndef IR_BUFFER_H
#define IR_BUFFER_H

#include "ir/layout.h"

// A buffer's columns may be cut into panels, which lie one after another, each row by row.
typedef struct Panels {
  int row_bytes;    // Of each panel; 0 if the buffer's rows lie whole.
  bool is_swizzled; // The 16-byte pieces of a panel's rows trade places, differently in each row.
  bool is_pitched;  // Its rows lie whole and evenly apart, so an address is a plain sum.
  bool is_fixed;    // A reader can follow no other order, so no writer may change it.
} Panels;

// Offsets count a panel's rows as if they were a power of two. Where they are fewer, the panels
// close up: the byte at an offset lies `bytes` earlier for each panel before it. Pitched rows close
// up, or move apart, in the same way.
typedef struct PanelGap {
  int shift; // From an offset to the number of its panel.
  int bytes;
} PanelGap;

static inline int panel_gap_close(PanelGap gap, uint32_t offset) {
  return (int)offset - (int)(offset >> gap.shift) * gap.bytes;
}

typedef struct Buffer {
  int id;
  Storage storage;
  Type type;         // As stored, which may be wider than the tile's own type.
  LinearMap offsets; // From a coordinate's bits to bytes within a slot.
  Panels panels;     // What those offsets were made from.
  PanelGap gap;      // What they leave out.
  uint32_t
      flipped_writers; // Each thread writes scratch as if these bits of its number were flipped.
  int unused_bytes;    // Of all that the offsets span, those of strips that the tile lacks.
  Coordinate rounds;   // Scratch holds one value of these bits at a time.
  int padding;         // The bytes of all gaps between a bulk add's runs.
  int box_rows;        // How many rows one TMA instruction moves.
  bool is_multicast;   // The blocks of a cluster fetch a part each, for all.
  bool feeds_async;    // An asynchronous product reads it.
  bool is_conditional; // It is read only if the guard of its copy holds, so needs no zeros if not.
  struct Ring *ring;
  bool has_address; // One that no op uses never gets one.
  int address;      // Of the first slot.
} Buffer;

// From now on the tile lives in this buffer.
void value_set_buffer(Value *tile, Buffer *buffer);

// Where an element lies within a slot.
static inline int buffer_offset(const Buffer *buffer, Coordinate at) {
  return panel_gap_close(buffer->gap, linear_apply(&buffer->offsets, at));
}

int buffer_slot_bytes(const Buffer *buffer);
int buffer_bytes(const Buffer *buffer);
bool buffer_overlaps(const Buffer *buffer, int address, int bytes);

// Lays a buffer out row by row. If swizzled, rows are cut into panels of up to 128 bytes whose
// 16-byte pieces trade places by row: the layout that TMA writes and wgmma reads, and in which
// ldmatrix meets no bank conflict.
void buffer_arrange(Buffer *buffer, bool is_swizzled);

// Cuts a swizzled buffer's panels down to this many columns, if they are wider. They stay so.
void buffer_narrow_panels(Buffer *buffer, int columns);

// Lays a buffer out in plain panels of this many columns, for good.
void buffer_fix_panels(Buffer *buffer, int columns);

// Lays a buffer out in pitched rows, for good. Neighbouring rows start in different banks.
void buffer_fix_pitch(Buffer *buffer);

// Lays out the scratch of a conversion, in 2^`round_bits` rounds, so that the writer moves wide
// pieces.
void buffer_arrange_scratch(Buffer *buffer, const Layout *from, const Layout *to, int round_bits);

// The register bits, in order, that step through neighbouring elements of one aligned access of
// at most 16 bytes.
LinearMap buffer_vector(const LinearMap *offsets, const Layout *layout, int element_bytes);

// The buffer's offsets, for a reader that sees it transposed.
LinearMap buffer_view(const Buffer *buffer, bool is_transposed);

// Where a view starts, as its reader sees the buffer.
static inline Coordinate view_origin(FactorView view) {
  return view.is_transposed ? coordinate_transpose(view.origin) : view.origin;
}

#endif
