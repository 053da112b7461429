// The loads, stores and copies whose values steer. They check nothing, and what lies nowhere reads
// as zero. The launch's own memory is never changed.
#include "tools/sim/instructions/reduction.h"
#include "tools/sim/time/team.h"

static uint8_t *original_bytes(Steering *steering, uint64_t address, size_t size) {
  if (!allocation_bytes(steering->allocation, address, size))
    steering->allocation = memory_below(steering->listing->launch->memory, address);
  return allocation_bytes(steering->allocation, address, size);
}

static uint8_t *global_bytes(Steering *steering, uint64_t address, size_t size, bool writes) {
  uint64_t offset = address % CACHE_LINE_BYTES, line = address - offset;
  uint8_t *original = original_bytes(steering, address, size);
  if (!original || offset + size > CACHE_LINE_BYTES)
    return writes ? NULL : original;
  uint8_t *copy = table_find(&steering->written, line);
  if (!copy && writes) {
    copy = arena_allocate(steering->arena, CACHE_LINE_BYTES);
    for (uint64_t i = 0; i < CACHE_LINE_BYTES; i++) {
      const uint8_t *byte = allocation_bytes(steering->allocation, line + i, 1);
      copy[i] = byte ? *byte : 0;
    }
    *table_entry(steering->arena, &steering->written, line) = copy;
  }
  return copy ? copy + offset : original;
}

static uint8_t *within(uint8_t *bytes, uint64_t limit, uint64_t offset, size_t size) {
  return bytes && size <= limit && offset <= limit - size ? bytes + offset : NULL;
}

// A local address is into the first lane's memory. Null if the bytes lie nowhere.
static uint8_t *contents_at(Runner *runner, Space space, uint64_t address, size_t size,
                            bool writes) {
  Steering *steering = steering_of(runner);
  const Launch *launch = steering->listing->launch;
  Space window = space == SPACE_GENERIC ? window_of(address) : space;
  if (window >= SPACE_SHARED)
    return within(tenant_at(runner, space, address)->shared, launch->shared_bytes,
                  (address & SHARED_OFFSET_MASK) - launch->shared_start, size);
  address -= space == SPACE_GENERIC ? window_start(window) : 0;
  if (window == SPACE_LOCAL)
    return within(runner->local, (uint64_t)launch->kernel->local_bytes, address, size);
  if (window == SPACE_PARAM)
    return writes ? NULL
                  : within(launch->parameters, (uint64_t)launch->kernel->parameter_bytes, address,
                           size);
  return global_bytes(steering, address, size, writes);
}

static uint8_t *operand_bytes(Runner *runner, const Step *step, int index, unsigned lane,
                              size_t size, bool writes) {
  const Address *operand = &step->steering.addresses[index];
  uint64_t address = lane_address(runner, operand, lane);
  uint8_t *bytes = contents_at(runner, operand->space, address, size, writes);
  Space space = operand->space == SPACE_GENERIC ? window_of(address) : operand->space;
  size_t local_bytes = (size_t)steering_of(runner)->listing->kernel->local_bytes;
  return bytes && space == SPACE_LOCAL ? bytes + lane * local_bytes : bytes;
}

Box contents_box(Runner *runner, const Step *step, unsigned lane) {
  int index = step->meaning == ACTION_BULK_LOAD;
  Box box = {0};
  if (!step->is_tensor) {
    box.row_bytes = box.row_pitch = (uint32_t)lane_source(runner, step, 2, lane);
    box.map = (TensorMap){.rank = 1,
                          .address = lane_address(runner, &step->steering.addresses[index], lane),
                          .sizes = {box.row_bytes}};
    box.type = type_named("u8");
    box.row_count = 1;
  } else {
    const uint8_t *map = operand_bytes(runner, step, index, lane, TENSOR_MAP_BYTES, false);
    if (map)
      memcpy(&box.map, map, TENSOR_MAP_BYTES);
    if (!tensor_map_is_sound(&box.map) || box.map.rank != step->steering.count)
      steering_fail(steering_of(runner), runner, "a copy has no valid tensor map");
    tensor_shape_box(&box);
    for (int i = 0; i < box.map.rank; i++)
      box.start[i] = (int32_t)lane_source(runner, step, index + 1 + i, lane);
  }
  if ((uint64_t)box.row_pitch * box.row_count > steering_of(runner)->listing->launch->shared_bytes)
    steering_fail(steering_of(runner), runner, "a copy is larger than the block's shared memory");
  return box;
}

static void load_box(Runner *runner, const Step *step, unsigned lane) {
  Box box = contents_box(runner, step, lane);
  uint32_t start = (uint32_t)lane_address(runner, step->steering.addresses, lane);
  int64_t size = type_bytes(box.type), end = (int64_t)box.map.sizes[0] * size;
  for (uint32_t row = 0; row < box.row_count; row++) {
    uint64_t row_address = tensor_row_address(&box, row);
    for (uint32_t column = 0; column < box.row_bytes; column += GRANULE_BYTES) {
      int64_t at = box.start[0] * size + column;
      size_t valid = (size_t)tensor_valid_bytes(row_address, at, end);
      const uint8_t *from =
          contents_at(runner, SPACE_GLOBAL, row_address + (uint64_t)at, valid, false);
      uint8_t piece[GRANULE_BYTES] = {0};
      if (from)
        memcpy(piece, from, valid);
      uint32_t offset = swizzle_address((start & SHARED_OFFSET_MASK) + row * box.row_pitch + column,
                                        swizzle_span(box.map.swizzle), 0);
      FOR_EACH_LANE (rank, receiving_ranks(runner, step, lane)) {
        uint8_t *to = contents_at(runner, SPACE_CLUSTER, shared_address((int)rank, offset),
                                  GRANULE_BYTES, true);
        if (to)
          memcpy(to, piece, GRANULE_BYTES);
      }
    }
  }
}

// From the second address to the first. What is not read of `size` becomes zeros.
static void copy_between(Runner *runner, const Step *step, unsigned lane, size_t size,
                         size_t read) {
  const uint8_t *from = operand_bytes(runner, step, 1, lane, read, false);
  uint8_t *to = operand_bytes(runner, step, 0, lane, size, true);
  if (!to)
    return;
  memset(to, 0, size);
  if (from)
    memmove(to, from, read);
}

static void edit_map(Runner *runner, const Step *step, unsigned lane) {
  uint8_t *bytes = operand_bytes(runner, step, 0, lane, TENSOR_MAP_BYTES, true);
  if (!bytes)
    return;
  TensorMap map;
  memcpy(&map, bytes, sizeof map);
  tensor_map_replace(&map, &step->steering, lane_source(runner, step, 1, lane));
  memcpy(bytes, &map, sizeof map);
}

// A load, a store or an atomic update, for lanes that all name the same bytes.
static void exchange(Runner *runner, const Step *step, LaneMask lanes) {
  const Instruction *instruction = &step->steering;
  Warp *view = &steering_of(runner)->view;
  unsigned lane = (unsigned)first_lane(lanes);
  int size = instruction->count, count = instruction->data_count;
  uint8_t *bytes = operand_bytes(runner, step, 0, lane, (size_t)size, count > 0);
  Datum old = {0}, data, expected;
  view->registers = runner->registers;
  if (bytes)
    copy_bytes(old.bytes, bytes, size);
  if (bytes && count) {
    Reduction reduction =
        step->meaning == ACTION_STORE ? REDUCE_EXCHANGE : (Reduction)instruction->operation;
    datum_from_registers(view, lane, instruction->sources + 1, count, size / count, &expected);
    datum_from_registers(view, lane, instruction->sources + instruction->data_start, count,
                         size / count, &data);
    if (reduction != REDUCE_COMPARE_AND_SWAP || !memcmp(bytes, expected.bytes, (size_t)size))
      reduction_apply(reduction, instruction->type, bytes, data.bytes, size, false);
  }
  datum_to_registers(view, lanes, instruction->results, instruction->result_count,
                     instruction->type, &old);
}

static bool is_one_load(const Runner *runner, const Step *step, LaneMask lanes) {
  const Address *address = step->steering.addresses;
  if (step->meaning != ACTION_LOAD || address->space == SPACE_LOCAL ||
      address->space == SPACE_GENERIC)
    return false;
  const uint64_t *bases = runner->registers[address->base];
  uint64_t differences = 0;
  for (int lane = 0; lane < WARP_SIZE; lane++)
    differences |= bases[lane] ^ bases[first_lane(lanes)];
  return !differences;
}

void contents_access(Runner *runner, const Step *step, LaneMask lanes) {
  if (is_one_load(runner, step, lanes)) {
    exchange(runner, step, lanes);
    return;
  }
  FOR_EACH_LANE (lane, lanes) {
    if (step->meaning == ACTION_BULK_LOAD) {
      load_box(runner, step, lane);
    } else if (step->meaning == ACTION_EDIT_MAP) {
      edit_map(runner, step, lane);
    } else if (step->meaning == ACTION_PUBLISH_MAP) {
      copy_between(runner, step, lane, TENSOR_MAP_BYTES, TENSOR_MAP_BYTES);
    } else if (step->meaning == ACTION_COPY) {
      copy_between(runner, step, lane, (size_t)step->steering.count,
                   copied_bytes(runner, step, lane));
    } else if (step->meaning == ACTION_PEER_COPY && !step->steering.data_count) {
      uint32_t size = (uint32_t)lane_source(runner, step, 2, lane);
      copy_between(runner, step, lane, size, size);
    } else {
      exchange(runner, step, LANE_BIT(lane));
    }
  }
}
