// cp.async.bulk and cp.reduce.async.bulk, plain and tensor. A load owns its destination until its
// mbarrier's phase is seen complete. A store owns its source until a wait for its group, and
// reaches global memory only at a wait without .read, or when its thread exits.
#include "tools/sim/instructions/bulk.h"

#include "tools/sim/instructions/instructions.h"
#include "tools/sim/instructions/mbarrier.h"
#include "tools/sim/instructions/reduction.h"
#include "tools/sim/machine/global_access.h"

enum { FLAG_TENSOR = FLAG_OWN, FLAG_MULTICAST = FLAG_OWN << 1, FLAG_ONLY_READ = FLAG_OWN << 2 };
enum { TENSOR_ALIGNMENT = 128, MAX_PIECES_IN_FLIGHT = 16 * MAX_IN_FLIGHT };

// 16 bytes on their way to global memory.
typedef struct Piece {
  Access read;
  uint32_t offset;
  bool is_read, flushes;
  uint8_t *destination;
  Completion *write;
  const Type *type;
  uint8_t bytes[GRANULE_BYTES];
} Piece;

typedef struct BulkQueue {
  LIST(Piece) pieces;
  int first_unread;
  uint32_t groups[WARP_SIZE]; // Committed by each lane.
} BulkQueue;

static BulkQueue *queue_of(Warp *warp) {
  if (!warp->bulk_stores)
    warp->bulk_stores = ARENA_NEW(warp->cluster->arena, BulkQueue);
  return warp->bulk_stores;
}

// A plain copy's size follows its two addresses.
static uint32_t plain_size(Warp *warp, unsigned lane) {
  uint32_t size = (uint32_t)source_value(warp, warp->instruction, 2, lane);
  if (size % GRANULE_BYTES)
    hazard_error(HAZARD_MISALIGNED, event_now(warp, LANE_BIT(lane)), NULL,
                 "the size of a bulk copy, %u, is not a multiple of 16", size);
  return size;
}

// `index` is the address operand that names global memory.
static Box box_of(Warp *warp, unsigned lane, int index) {
  if (warp->instruction->flags & FLAG_TENSOR)
    return tensor_box(warp, lane, index, index == 0);
  uint32_t size = plain_size(warp, lane);
  return (Box){.map = {.rank = 1,
                       .address = place_of(warp, index, lane, size, GRANULE_BYTES).address,
                       .sizes = {size}},
               .type = type_named("u8"),
               .row_bytes = size,
               .row_pitch = size,
               .row_count = 1};
}

static Place shared_side(Warp *warp, unsigned lane, int index, const Box *box) {
  return place_in_shared(warp, index, lane, (uint64_t)box->row_pitch * box->row_count,
                         warp->instruction->flags & FLAG_TENSOR ? TENSOR_ALIGNMENT : GRANULE_BYTES);
}

// Walks a box piece by piece.
typedef struct Walk {
  Warp *warp;
  unsigned lane;
  const Box *box;
  uint32_t shared_offset, row, column; // `column` counts bytes.
  uint64_t row_address;
  // Of the current piece. `valid` bytes of it lie inside the tensor.
  uint32_t offset;
  uint64_t address;
  int valid;
} Walk;

static bool walk_on(Walk *walk, bool is_write) {
  const Box *box = walk->box;
  if (walk->column == box->row_bytes) {
    walk->column = 0;
    walk->row++;
  }
  if (walk->row >= box->row_count)
    return false;
  int64_t first = box->start[0] * type_bytes(box->type);
  int64_t end = (int64_t)box->map.sizes[0] * type_bytes(box->type);
  if (!walk->column) {
    walk->row_address = tensor_row_address(box, walk->row);
    int64_t from = first < 0 ? 0 : first,
            to = first + box->row_bytes < end ? first + box->row_bytes : end;
    if (walk->row_address && from < to)
      statistics_count_range(walk->warp->cluster->statistics, walk->row_address + (uint64_t)from,
                             (uint64_t)(to - from), is_write);
  }
  int64_t at = first + walk->column;
  uint32_t start = walk->warp->cluster->launch->shared_start;
  uint32_t linear = start + walk->shared_offset + walk->row * box->row_pitch + walk->column;
  walk->offset = swizzle_address(linear, swizzle_span(box->map.swizzle), 0) - start;
  walk->address = walk->row_address + (uint64_t)at;
  walk->valid = tensor_valid_bytes(walk->row_address, at, end);
  walk->column += GRANULE_BYTES;
  return true;
}

static uint8_t *global_bytes(const Walk *walk, int size) {
  return place_find(walk->warp, walk->lane, SPACE_GLOBAL, walk->address, (uint64_t)size,
                    GRANULE_BYTES)
      .bytes;
}

// The blocks that a load writes to, as a bit for each rank.
static uint32_t receivers(Warp *warp, unsigned lane, const Place *destination) {
  const Instruction *instruction = warp->instruction;
  if (!(instruction->flags & FLAG_MULTICAST))
    return 1U << destination->block->rank;
  uint32_t mask = (uint16_t)source_value(warp, instruction, instruction->source_count - 1, lane);
  if (mask >> warp->cluster->block_count)
    hazard_error(HAZARD_OPERAND, event_now(warp, LANE_BIT(lane)), NULL,
                 "the multicast mask 0x%x names blocks outside a cluster of %d", mask,
                 warp->cluster->block_count);
  return mask;
}

static void execute_load(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  FOR_EACH_LANE (lane, lanes) {
    Box box = box_of(warp, lane, 1);
    Place to = shared_side(warp, lane, 0, &box);
    Place barrier = place_of(warp, 2, lane, MBARRIER_BYTES, MBARRIER_BYTES);
    uint32_t ranks = receivers(warp, lane, &to), bytes = box.row_bytes * box.row_count;
    Block *blocks = warp->cluster->blocks;
    Access writes[WARP_SIZE];
    Completion *read = ARENA_NEW(warp->cluster->arena, Completion);
    FOR_EACH_LANE (rank, ranks) {
      barrier.block = instruction->flags & FLAG_MULTICAST ? &blocks[rank] : barrier.block;
      writes[rank] = access_now(warp, LANE_BIT(lane), ACCESS_ASYNC_WRITE);
      mbarrier_attach(warp, lane, &barrier, &blocks[rank], bytes, &writes[rank]);
      statistics_add(warp->cluster->statistics, COUNTER_SHARED_WRITTEN, bytes);
      if (!read->agent || &blocks[rank] == warp->block) // One receiver speaks for all.
        *read = completion_of(&writes[rank]);
    }
    for (Walk walk = {.warp = warp, .lane = lane, .box = &box, .shared_offset = to.offset};
         walk_on(&walk, false);) {
      Datum piece = {0};
      if (walk.valid) {
        memcpy(piece.bytes, global_bytes(&walk, walk.valid), (size_t)walk.valid);
        global_note_load(warp, lane, walk.address, walk.valid, read);
      }
      tensor_finish_piece(&box, &piece, walk.valid);
      FOR_EACH_LANE (rank, ranks) {
        shadow_access(warp, &blocks[rank], walk.offset, &writes[rank], false);
        transfer_poke(&blocks[rank], walk.offset, GRANULE_BYTES, &piece);
      }
    }
  }
}

static void execute_between_blocks(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  Reduction reduction = (Reduction)instruction->operation;
  bool reduces = reduction != REDUCE_EXCHANGE;
  FOR_EACH_LANE (lane, lanes) {
    uint32_t size = plain_size(warp, lane);
    Place to = place_of(warp, 0, lane, size, GRANULE_BYTES),
          from = place_of(warp, 1, lane, size, GRANULE_BYTES);
    Place barrier = place_of(warp, 2, lane, MBARRIER_BYTES, MBARRIER_BYTES);
    Access write =
        access_now(warp, LANE_BIT(lane), reduces ? ACCESS_STRONG_WRITE : ACCESS_ASYNC_WRITE);
    mbarrier_attach(warp, lane, &barrier, to.block, size, &write);
    Access read = write;
    read.kind = ACCESS_ASYNC_READ;
    mbarrier_lend(warp, warp->block, &read);
    for (uint32_t at = 0; at < size; at += GRANULE_BYTES) {
      Datum piece, result;
      shadow_access(warp, warp->block, from.offset + at, &read, false);
      shadow_access(warp, to.block, to.offset + at, &write, false);
      transfer_peek(warp->block, from.offset + at, GRANULE_BYTES, &piece);
      transfer_peek(to.block, to.offset + at, GRANULE_BYTES, &result);
      reduction_apply(reduction, instruction->type, result.bytes, piece.bytes, GRANULE_BYTES,
                      false);
      result.undefined = piece.undefined | (reduces ? result.undefined : 0);
      transfer_poke(to.block, to.offset + at, GRANULE_BYTES, &result);
    }
    statistics_add(warp->cluster->statistics, COUNTER_SHARED_READ, size);
    statistics_add(warp->cluster->statistics, COUNTER_SHARED_WRITTEN, size);
  }
}

static const Type *reduction_type(Warp *warp, unsigned lane, const Box *box) {
  const Instruction *instruction = warp->instruction;
  Reduction reduction = (Reduction)instruction->operation;
  if (instruction->type || reduction == REDUCE_EXCHANGE)
    return instruction->type;
  bool is_bitwise =
      reduction >= REDUCE_AND && box->type->kind != TYPE_FLOAT && box->type->bits >= 32;
  if (!is_bitwise && !word_is_among(box->type->name, reduction_types(reduction)))
    hazard_error(HAZARD_OPERAND, event_now(warp, LANE_BIT(lane)), NULL,
                 "this reduction does not apply to a tensor of %s", box->type->name);
  return box->type;
}

// The hardware clips a row at 16 bytes, so it writes past a ragged end.
static void execute_store(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  BulkQueue *queue = queue_of(warp);
  if (queue->pieces.count > MAX_PIECES_IN_FLIGHT)
    hazard_error(HAZARD_STEP_LIMIT, event_now(warp, lanes), NULL,
                 "a warp has more than %d bytes of bulk stores in flight",
                 MAX_PIECES_IN_FLIGHT * GRANULE_BYTES);
  FOR_EACH_LANE (lane, lanes) {
    Box box = box_of(warp, lane, 0);
    Place from = shared_side(warp, lane, 1, &box);
    Piece piece = {.read = access_now(warp, LANE_BIT(lane), ACCESS_ASYNC_READ),
                   .write = ARENA_NEW(warp->cluster->arena, Completion),
                   .type = reduction_type(warp, lane, &box)};
    piece.flushes = box.map.data_type == TENSOR_MAP_FLUSHED_F32;
    piece.read.time = IN_FLIGHT(queue->groups[lane]);
    for (Walk walk = {.warp = warp, .lane = lane, .box = &box, .shared_offset = from.offset};
         walk_on(&walk, true);) {
      if (!walk.valid)
        continue;
      shadow_access(warp, warp->block, walk.offset, &piece.read, false);
      shadow_forbid_undefined(warp, lane, walk.offset, shadow_bytes(0, walk.valid));
      piece.offset = walk.offset;
      piece.destination = global_bytes(&walk, GRANULE_BYTES);
      memcpy(piece.bytes, warp->block->shared + walk.offset, GRANULE_BYTES);
      if (instruction->operation == REDUCE_EXCHANGE)
        global_note_store(warp, lane, walk.address, GRANULE_BYTES, piece.bytes, piece.write);
      else
        global_note_atomic(warp, lane, walk.address, GRANULE_BYTES, piece.write);
      LIST_PUSH(warp->cluster->arena, &queue->pieces, piece);
      statistics_add(warp->cluster->statistics, COUNTER_SHARED_READ, GRANULE_BYTES);
    }
  }
}

static bool is_due(const BulkQueue *queue, const Piece *piece, LaneMask lanes, int64_t kept) {
  return piece->read.lanes & lanes && (int64_t)(piece->read.time - IN_FLIGHT(0)) + kept <
                                          queue->groups[first_lane(piece->read.lanes)];
}

static void finish_reading(Warp *warp, BulkQueue *queue, LaneMask lanes, int64_t kept) {
  for (int i = queue->first_unread; i < queue->pieces.count; i++) {
    Piece *piece = &queue->pieces.items[i];
    if (!piece->is_read && is_due(queue, piece, lanes, kept)) {
      Access *record = shadow_find(warp->block, piece->offset, &piece->read);
      if (record)
        record->time = warp->time;
      piece->is_read = true;
    }
    queue->first_unread += piece->is_read && i == queue->first_unread;
  }
}

static void finish_writing(Warp *warp, BulkQueue *queue, LaneMask lanes, int64_t kept) {
  int left = queue->first_unread = 0;
  pthread_mutex_lock(&warp->cluster->launch->lock);
  for (int i = 0; i < queue->pieces.count; i++) {
    const Piece *piece = &queue->pieces.items[i];
    const Instruction *store = &warp->cluster->kernel->code.items[piece->read.instruction];
    if (!is_due(queue, piece, lanes, kept)) {
      queue->pieces.items[left++] = *piece;
      continue;
    }
    reduction_apply((Reduction)store->operation, piece->type, piece->destination, piece->bytes,
                    GRANULE_BYTES, piece->flushes);
    completion_set(piece->write, (Completion){.time = warp->time});
  }
  pthread_mutex_unlock(&warp->cluster->launch->lock);
  queue->pieces.count = left;
}

static void execute_commit(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  (void)instruction;
  BulkQueue *queue = queue_of(warp);
  FOR_EACH_LANE (lane, lanes)
    queue->groups[lane]++;
}

static void execute_wait(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  BulkQueue *queue = queue_of(warp);
  finish_reading(warp, queue, lanes, instruction->count);
  if (!(instruction->flags & FLAG_ONLY_READ) || queue->first_unread > MAX_IN_FLIGHT)
    finish_writing(warp, queue, lanes, instruction->count);
}

void bulk_retire(Warp *warp, LaneMask lanes) {
  BulkQueue *queue = warp->bulk_stores;
  if (!queue)
    return;
  for (int i = queue->first_unread; i < queue->pieces.count; i++) {
    const Piece *piece = &queue->pieces.items[i];
    if (piece->is_read || !(piece->read.lanes & lanes))
      continue;
    Event store = access_event(warp->cluster, &piece->read, piece->read.lanes);
    hazard_warning(
        HAZARD_EXIT, event_now(warp, store.lanes), &store,
        "a thread exits while its bulk store may still read shared memory; commit it and wait");
    break;
  }
  finish_writing(warp, queue, lanes, -1);
}

static void read_global_side(Decoder *decoder) {
  if (decoder->instruction->flags & FLAG_TENSOR)
    read_tensor_address(decoder, decoder->instruction->count);
  else
    read_address(decoder, SPACE_GLOBAL);
}

static void take_reduction(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  instruction->operation =
      take(decoder, "reduce") ? require_choice(decoder, REDUCTIONS) : REDUCE_EXCHANGE;
  if (instruction->operation == REDUCE_EXCHANGE || instruction->flags & FLAG_TENSOR)
    return;
  instruction->type = require_type(decoder, reduction_types((Reduction)instruction->operation));
  if (instruction->type->bits == 16 && instruction->operation == REDUCE_ADD)
    require(decoder, "noftz");
}

static void decode_transfer(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  bool is_plain = !(instruction->flags & FLAG_TENSOR);
  Space to = take_space(decoder, "global shared shared::cluster"),
        from = take_space(decoder, "global shared");
  if (!to || !from || to == from || (from == SPACE_SHARED && to == SPACE_CLUSTER && !is_plain))
    decode_fail(decoder, "there is no bulk copy between these spaces");
  if (from == SPACE_SHARED)
    take_reduction(decoder);
  require(decoder, to == SPACE_GLOBAL ? "bulk_group" : "mbarrier::complete_tx::bytes");
  if (to == SPACE_GLOBAL)
    instruction->execute = execute_store;
  else
    instruction->execute = from == SPACE_GLOBAL ? execute_load : execute_between_blocks;
  Space sides[] = {to, from};
  for (int i = 0; i < COUNT_OF(sides); i++)
    if (sides[i] == SPACE_GLOBAL)
      read_global_side(decoder);
    else
      read_address(decoder, sides[i]);
  read_sources(decoder, type_named("u32"), is_plain);
  if (to != SPACE_GLOBAL)
    read_address(decoder, to);
  if (to == SPACE_CLUSTER && from == SPACE_GLOBAL &&
      take_flag(decoder, "multicast::cluster", FLAG_MULTICAST))
    read_source(decoder, type_named("b16"));
}

void decode_bulk(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  int grouping = take_choice(decoder, "commit_group wait_group");
  if (grouping >= 0) {
    instruction->category = CATEGORY_SYNCHRONISATION;
    instruction->execute = grouping ? execute_wait : execute_commit;
    if (grouping) {
      take_flag(decoder, "read", FLAG_ONLY_READ);
      instruction->count = (int)read_immediate(decoder, 0, INT32_MAX);
    }
    return;
  }
  if (take_flag(decoder, "tensor", FLAG_TENSOR)) {
    instruction->count = require_choice(decoder, "1d 2d 3d 4d 5d") + 1;
    if (take_prefixed(decoder, "im2col"))
      decode_fail(decoder, "the im2col modes are not simulated");
    take(decoder, "tile");
  }
  if (take(decoder, "prefetch")) {
    require(decoder, "L2");
    require(decoder, "global");
    read_global_side(decoder);
    read_sources(decoder, type_named("u32"), !(instruction->flags & FLAG_TENSOR));
    instruction->execute = execute_nothing;
  } else {
    decode_transfer(decoder);
  }
  read_cache_policy(decoder);
}
