// ld and st, the fences, and the cache hints that change no result.
#include "tools/sim/instructions/decoder.h"
#include "tools/sim/instructions/mbarrier.h"
#include "tools/sim/instructions/reduction.h"
#include "tools/sim/machine/relay.h"
#include "tools/sim/machine/transfer.h"

#define STORABLE "b32 f32 u32 s32 b64 u64 s64 f64 b16 u16 s16 b8 u8 s8 b128"
#define EVICTION_HINTS                                                                             \
  "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate"

// `count` is the bytes that a lane moves. Lanes that read the same shared bytes are served at once.
static void execute_load(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  int size = instruction->count;
  Space space = instruction->addresses->space;
  bool broadcasts =
      (space == SPACE_SHARED || space == SPACE_PARAM) && !(instruction->flags & FLAG_STRONG);
  Traffic traffic;
  traffic_start(&traffic, size);
  if (transfer_load_quickly(warp, lanes, &traffic))
    lanes = 0;
  while (lanes) {
    unsigned lane = (unsigned)first_lane(lanes);
    LaneMask together = broadcasts ? lanes & place_companions(warp, lane) : LANE_BIT(lane);
    Place place = place_of(warp, 0, lane, (uint64_t)size, (uint64_t)size);
    Datum datum;
    transfer_load(warp, together, &place, size, &datum);
    datum_to_registers(warp, together, instruction->results, instruction->result_count,
                       instruction->type, &datum);
    FOR_EACH_LANE (each, warp->cluster->statistics ? together : 0)
      traffic_add(&traffic, each, &place);
    lanes &= ~together;
  }
  traffic_count(warp, &traffic, false);
}

static void execute_store(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  int size = instruction->count, count = instruction->data_count;
  Traffic traffic;
  traffic_start(&traffic, size);
  relay_release(warp, lanes);
  if (transfer_store_quickly(warp, lanes, &traffic))
    lanes = 0;
  FOR_EACH_LANE (lane, lanes) {
    Place place = place_of(warp, 0, lane, (uint64_t)size, (uint64_t)size);
    Datum datum;
    datum_from_registers(warp, lane, instruction->sources + 1, count, size / count, &datum);
    transfer_store(warp, lane, &place, size, &datum);
    traffic_add(&traffic, lane, &place);
  }
  traffic_count(warp, &traffic, true);
}

Category category_of_space(Space space) {
  if (space >= SPACE_SHARED)
    return CATEGORY_SHARED;
  return space <= SPACE_GLOBAL ? CATEGORY_GLOBAL : CATEGORY_OTHER_MEMORY;
}

// Takes what ld and st have in common, and returns the length of the vector.
static int take_access(Decoder *decoder, Space space) {
  Instruction *instruction = decoder->instruction;
  int length = take_vector(decoder);
  take_ordering(decoder, 0);
  if (!take_flag(decoder, "volatile", FLAG_STRONG | FLAG_DEVICE) &&
      !take_flag(decoder, "mmio", FLAG_STRONG))
    take(decoder, "weak");
  take(decoder, EVICTION_HINTS);
  instruction->type = require_type(decoder, STORABLE);
  instruction->count = length * type_bytes(instruction->type);
  instruction->category = category_of_space(space);
  if (instruction->count > GRANULE_BYTES)
    decode_fail(decoder, "a thread moves at most %d bytes at once", GRANULE_BYTES);
  return length;
}

static void decode_ld(Decoder *decoder) {
  Space space = take_space(decoder, "global shared param local const shared::cluster");
  int length = take_access(decoder, space);
  take(decoder, "ca cg cs lu cv");
  take(decoder, "L2::64B L2::128B L2::256B");
  if (space == SPACE_GLOBAL)
    take(decoder, "nc");
  decoder->instruction->execute = execute_load;
  read_result_wide(decoder, decoder->instruction->type, length);
  read_address(decoder, space);
  read_cache_policy(decoder);
}

static void decode_st(Decoder *decoder) {
  if (take(decoder, "async")) {
    decode_remote_update(decoder, REDUCE_EXCHANGE);
    return;
  }
  Space space = take_space(decoder, "global shared param local shared::cluster");
  int length = take_access(decoder, space);
  take(decoder, "wb cg cs wt");
  decoder->instruction->execute = execute_store;
  read_address(decoder, space);
  read_source_wide(decoder, decoder->instruction->type, length);
  mark_data(decoder, 1);
  read_cache_policy(decoder);
}

static void execute_fence(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  relay_release(warp, lanes);
  order_fence(warp, lanes, instruction->flags);
  if (instruction->flags & FLAG_WIDE && instruction->flags & FLAG_RELEASE)
    mbarrier_publish_inits(warp, lanes);
}

static void execute_init_fence(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  (void)instruction;
  mbarrier_publish_inits(warp, lanes);
}

static void execute_proxy_fence(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  (void)instruction;
  order_proxy_fence(warp, lanes);
}

// Proxies are watched only in shared memory, and only the async one: the other fences do nothing.
static void decode_proxy_fence(Decoder *decoder) {
  enum { ALIAS, ASYNC, ASYNC_FROM_GENERIC, TENSOR_MAP };
  Instruction *instruction = decoder->instruction;
  int kind = require_choice(decoder, "alias async async::generic tensormap::generic");
  instruction->execute = execute_nothing;
  if (kind >= ASYNC_FROM_GENERIC)
    take_ordering(decoder, 0);
  if (kind == ASYNC_FROM_GENERIC)
    require_choice(decoder, "sync_restrict::shared::cluster sync_restrict::shared::cta");
  if (kind == ASYNC_FROM_GENERIC ||
      (kind == ASYNC && take_space(decoder, "global shared shared::cluster") != SPACE_GLOBAL))
    instruction->execute = execute_proxy_fence;
  if (kind == TENSOR_MAP && instruction->flags & FLAG_ACQUIRE) {
    read_address(decoder, SPACE_GENERIC);
    read_immediate(decoder, 128, 128);
  }
}

static void decode_fence(Decoder *decoder) {
  if (take(decoder, "proxy")) {
    decode_proxy_fence(decoder);
    return;
  }
  bool is_of_inits = take(decoder, "mbarrier_init");
  take(decoder, "sync_restrict::shared::cluster sync_restrict::shared::cta");
  take_flag(decoder, "gl", FLAG_WIDE | FLAG_DEVICE);
  take_ordering(decoder, FLAG_ACQUIRE | FLAG_RELEASE);
  decoder->instruction->execute = is_of_inits ? execute_init_fence : execute_fence;
}

static void decode_hint(Decoder *decoder) {
  Space space = take_space(decoder, "global local const param");
  require_choice(decoder, "tensormap L1 L2 L2::evict_last L2::evict_normal");
  read_address(decoder, space);
  if (decoder->instruction->operation)
    read_immediate(decoder, 128, 128);
  decoder->instruction->execute = execute_nothing;
}

const Opcode memory_opcodes[] = {{"ld", decode_ld, 0, CATEGORY_GLOBAL},
                                 {"ldu", decode_ld, 0, CATEGORY_GLOBAL},
                                 {"st", decode_st, 0, CATEGORY_GLOBAL},
                                 {"fence", decode_fence, 0, CATEGORY_SYNCHRONISATION},
                                 {"membar", decode_fence, 0, CATEGORY_SYNCHRONISATION},
                                 {"prefetch", decode_hint, false, CATEGORY_OTHER_MEMORY},
                                 {"prefetchu", decode_hint, false, CATEGORY_OTHER_MEMORY},
                                 {"applypriority", decode_hint, true, CATEGORY_OTHER_MEMORY},
                                 {"discard", decode_hint, true, CATEGORY_OTHER_MEMORY},
                                 {0}};
