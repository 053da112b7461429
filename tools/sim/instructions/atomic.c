// atom and red, and their asynchronous kin that complete on a peer's mbarrier.
#include "tools/sim/instructions/mbarrier.h"
#include "tools/sim/instructions/reduction.h"
#include "tools/sim/machine/global_access.h"
#include "tools/sim/machine/hazard.h"
#include "tools/sim/machine/relay.h"
#include "tools/sim/machine/transfer.h"

#include <math.h>

#define HALVES "f16 f16x2 bf16 bf16x2"

const char *reduction_types(Reduction reduction) {
  switch (reduction) {
  case REDUCE_ADD: return "u32 s32 u64 s64 f32 f64 " HALVES;
  case REDUCE_MINIMUM:
  case REDUCE_MAXIMUM: return "u32 s32 u64 s64 " HALVES;
  case REDUCE_INCREMENT:
  case REDUCE_DECREMENT: return "u32";
  case REDUCE_EXCHANGE:
  case REDUCE_COMPARE_AND_SWAP: return "b32 b64 b16 b128";
  default: return "b32 b64";
  }
}

static uint64_t reduce_floats(Reduction reduction, const Type *type, uint64_t a, uint64_t b,
                              bool flushes) {
  double x = float_decode(type, flushes ? float_flush(type, a) : a);
  double y = float_decode(type, flushes ? float_flush(type, b) : b);
  bool is_less = x == y ? signbit(x) != 0 : x < y;
  bool keeps = isnan(y) || (!isnan(x) && is_less == (reduction == REDUCE_MINIMUM));
  double extreme = keeps ? x : y;
  uint64_t bits = float_encode(type, reduction == REDUCE_ADD ? x + y : extreme, ROUND_NEAREST);
  return flushes ? float_flush(type, bits) : bits;
}

static uint64_t reduce_integers(Reduction reduction, const Type *type, uint64_t a, uint64_t b) {
  switch (reduction) {
  case REDUCE_ADD: return a + b;
  case REDUCE_MINIMUM: return (a ^ type->sign) < (b ^ type->sign) ? a : b;
  case REDUCE_MAXIMUM: return (a ^ type->sign) > (b ^ type->sign) ? a : b;
  case REDUCE_INCREMENT: return a >= b ? 0 : a + 1;
  case REDUCE_DECREMENT: return !a || a > b ? b : a - 1;
  case REDUCE_AND: return a & b;
  case REDUCE_OR: return a | b;
  default: return a ^ b;
  }
}

void reduction_apply(Reduction reduction, const Type *type, uint8_t *bytes, const uint8_t *operand,
                     int size, bool flushes) {
  if (reduction >= REDUCE_EXCHANGE) {
    memcpy(bytes, operand, (size_t)size);
    return;
  }
  size_t width = (size_t)type->bits / 8;
  for (size_t at = 0; at < (size_t)size; at += width) {
    uint64_t a = 0, b = 0;
    copy_word(&a, bytes + at, (int)width);
    copy_word(&b, operand + at, (int)width);
    a = type->kind == TYPE_FLOAT ? reduce_floats(reduction, type, a, b, flushes && type->bits == 32)
                                 : reduce_integers(reduction, type, a, b);
    copy_word(bytes + at, &a, (int)width);
  }
}

// Returns the old value in `datum`, which comes in as the operand. `expected` may be null.
static void update_global(Warp *warp, const Place *place, Datum *datum, const Datum *expected) {
  const Instruction *instruction = warp->instruction;
  size_t size = (size_t)instruction->count;
  Datum old = {0};
  pthread_mutex_lock(&warp->cluster->launch->lock);
  copy_bytes(old.bytes, place->bytes, instruction->count);
  if (!expected || !memcmp(old.bytes, expected->bytes, size))
    reduction_apply((Reduction)instruction->operation, instruction->type, place->bytes,
                    datum->bytes, instruction->count, true);
  pthread_mutex_unlock(&warp->cluster->launch->lock);
  *datum = old;
}

static void update_shared(const Instruction *instruction, const Place *place, Datum *datum,
                          const Datum *expected) {
  int size = instruction->count;
  Datum old, updated;
  transfer_peek(place->block, place->offset, size, &old);
  updated = old;
  if (!expected || !memcmp(old.bytes, expected->bytes, (size_t)size))
    reduction_apply((Reduction)instruction->operation, instruction->type, updated.bytes,
                    datum->bytes, size, false);
  if (instruction->operation == REDUCE_EXCHANGE)
    updated.undefined = datum->undefined;
  else
    updated.undefined = old.undefined || datum->undefined ? shadow_bytes(0, size) : 0;
  transfer_poke(place->block, place->offset, size, &updated);
  *datum = old;
}

static void update(Warp *warp, unsigned lane, const Place *place, Datum *datum,
                   const Datum *expected) {
  if (place->space != SPACE_GLOBAL && place->space != SPACE_SHARED)
    hazard_error(HAZARD_OUT_OF_RANGE, event_now(warp, LANE_BIT(lane)), NULL,
                 "an atomic operation needs global or shared memory");
  order_observe(warp, lane, place->bytes);
  if (place->space == SPACE_SHARED) {
    Access access = access_now(warp, LANE_BIT(lane), ACCESS_STRONG_WRITE);
    access.bytes = shadow_bytes(place->offset, warp->instruction->count);
    place_visit(warp, lane, place->block, false);
    shadow_access(warp, place->block, place->offset, &access, false);
    update_shared(warp->instruction, place, datum, expected);
  } else {
    transfer_forbid_undefined(warp, lane, place, datum);
    relay_signal(warp, lane, place->address);
    update_global(warp, place, datum, expected);
    relay_observe(warp, lane, place->address);
    global_note_atomic(warp, lane, place->address, warp->instruction->count, NULL);
  }
  order_signal(warp, lane, place->bytes, place->block && place->block != warp->block);
}

// The lock around each update would make the host wait for scattered places one by one. GCC
// drops a call that only prefetches, unless it is inlined.
__attribute__((always_inline)) static inline void prefetch_places(const Warp *warp,
                                                                  LaneMask lanes) {
  FOR_EACH_LANE (lane, lanes)
    __builtin_prefetch(allocation_bytes(warp->cluster->last_allocation,
                                        address_value(warp, warp->instruction->addresses, lane),
                                        1));
}

// A cas has what it expects before its data.
static void execute_atomic(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  int size = instruction->count, count = instruction->data_count;
  bool compares = instruction->operation == REDUCE_COMPARE_AND_SWAP;
  Traffic traffic;
  traffic_start(&traffic, size);
  relay_release(warp, lanes);
  prefetch_places(warp, lanes);
  FOR_EACH_LANE (lane, lanes) {
    Place place = place_of(warp, 0, lane, (uint64_t)size, (uint64_t)size);
    Datum datum, expected;
    datum_from_registers(warp, lane, instruction->sources + 1, count, size / count, &expected);
    datum_from_registers(warp, lane, instruction->sources + instruction->data_start, count,
                         size / count, &datum);
    update(warp, lane, &place, &datum, compares ? &expected : NULL);
    datum_to_registers(warp, LANE_BIT(lane), instruction->results, instruction->result_count,
                       instruction->type, &datum);
    traffic_add(&traffic, lane, &place);
  }
  traffic_count(warp, &traffic, true);
}

static void execute_remote_update(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  int size = instruction->count, count = instruction->data_count;
  bool is_store = instruction->operation == REDUCE_EXCHANGE;
  FOR_EACH_LANE (lane, lanes) {
    Place place = place_in_shared(warp, 0, lane, (uint64_t)size, (uint64_t)size);
    Place barrier = place_in_shared(warp, 1, lane, MBARRIER_BYTES, MBARRIER_BYTES);
    Access access =
        access_now(warp, LANE_BIT(lane), is_store ? ACCESS_REMOTE_COPY : ACCESS_STRONG_WRITE);
    access.bytes = shadow_bytes(place.offset, size);
    mbarrier_attach(warp, lane, &barrier, place.block, (uint32_t)size, &access);
    shadow_access(warp, place.block, place.offset, &access, false);
    Datum datum;
    datum_from_registers(warp, lane, instruction->sources + 1, count, size / count, &datum);
    update_shared(instruction, &place, &datum, NULL);
  }
}

static int take_shape(Decoder *decoder, const char *types) {
  Instruction *instruction = decoder->instruction;
  int length = take_vector(decoder);
  instruction->type = require_type(decoder, types);
  instruction->count = length * type_bytes(instruction->type);
  if (instruction->count > GRANULE_BYTES)
    decode_fail(decoder, "a thread moves at most %d bytes at once", GRANULE_BYTES);
  return length;
}

void decode_remote_update(Decoder *decoder, Reduction reduction) {
  Instruction *instruction = decoder->instruction;
  require(decoder, "mbarrier::complete_tx::bytes");
  take(decoder, "weak relaxed");
  take(decoder, "cluster");
  Space space = take_space(decoder, "shared::cluster");
  int length =
      take_shape(decoder, reduction == REDUCE_EXCHANGE ? "b32 b64 b128 u32 u64 s32 s64 f32 f64"
                                                       : "u32 s32 u64 b32");
  instruction->operation = (int)reduction;
  instruction->flags |= FLAG_RELEASE | FLAG_WIDE; // Of its complete-tx.
  instruction->category = CATEGORY_ASYNC_COPY;
  instruction->execute = execute_remote_update;
  read_address(decoder, space);
  read_source_vector(decoder, instruction->type, length);
  mark_data(decoder, 1);
  read_address(decoder, space);
}

// `operation` starts as whether the old value is returned.
static void decode_atomic(Decoder *decoder) {
  Instruction *instruction = decoder->instruction;
  bool returns = instruction->operation;
  Reduction reduction =
      (Reduction)require_choice(decoder, returns ? REDUCTIONS " exch cas" : REDUCTIONS);
  if (!returns && take(decoder, "async")) {
    decode_remote_update(decoder, reduction);
    return;
  }
  Space space = take_space(decoder, "global shared shared::cluster");
  take_ordering(decoder, FLAG_STRONG | FLAG_WIDE | FLAG_DEVICE);
  int length = take_shape(decoder, reduction_types(reduction));
  if (instruction->type->kind == TYPE_FLOAT && instruction->type->bits == 16)
    require(decoder, "noftz");
  instruction->operation = (int)reduction;
  instruction->category = category_of_space(space);
  instruction->execute = execute_atomic;
  if (returns)
    read_result_vector(decoder, instruction->type, length);
  read_address(decoder, space);
  read_sources(decoder, instruction->type, reduction == REDUCE_COMPARE_AND_SWAP);
  int start = decoder->sources.count;
  read_source_vector(decoder, instruction->type, length);
  mark_data(decoder, start);
  read_cache_policy(decoder);
}

const Opcode atomic_opcodes[] = {{"atom", decode_atomic, true, CATEGORY_GLOBAL},
                                 {"red", decode_atomic, false, CATEGORY_GLOBAL},
                                 {0}};
