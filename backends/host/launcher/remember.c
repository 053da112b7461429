// Remembers the choices of recent calls, as a model makes the same few again and again. A slot is
// one word, so threads need no lock: most of the call's hash, and then the choice.
#include "backends/host/launcher/launcher.h"

enum { LAUNCHER_FIELD_BITS = 6, LAUNCHER_CHOICE_BITS = 3 * LAUNCHER_FIELD_BITS };

static uint64_t launcher_mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
  return hash ^ hash >> 29;
}

// Of all that a choice depends on.
uint64_t launcher_hash_call(const LauncherCall *call, const LauncherGpu *gpu) {
  enum { MOST_ALIGNMENT = 256 }; // That `align` can declare.
  const LauncherKernel *kernel = call->kernel;
  uint64_t hash =
      launcher_mix((uintptr_t)kernel, (uint64_t)gpu->sm_count << 32 | (uint32_t)gpu->shared_bytes);
  for (int i = 0; i < kernel->parameter_count; i++) {
    const tilec_tensor *tensor = &call->arguments[i].tensor;
    int rank = kernel->parameters[i].rank;
    hash = launcher_mix(hash, rank ? (uintptr_t)tensor->data % MOST_ALIGNMENT
                                   : launcher_scalar_bits(call, i));
    for (int axis = 0; axis < rank; axis++)
      hash = launcher_mix(launcher_mix(hash, (uint64_t)tensor->shape[axis]),
                          (uint64_t)tensor->stride[axis]);
  }
  return hash;
}

static int launcher_field(uint64_t slot, int index) {
  return (int)(slot >> index * LAUNCHER_FIELD_BITS & ((1U << LAUNCHER_FIELD_BITS) - 1));
}

bool launcher_recall(const LauncherMemory *memory, uint64_t hash, LauncherCall *call) {
  uint64_t slot = __atomic_load_n(&memory->slots[hash % LAUNCHER_REMEMBERED], __ATOMIC_RELAXED);
  call->plan = launcher_field(slot, 2);
  call->entry = launcher_field(slot, 1);
  call->split = launcher_field(slot, 0);
  return call->split && slot >> LAUNCHER_CHOICE_BITS == hash >> LAUNCHER_CHOICE_BITS;
}

void launcher_remember(LauncherMemory *memory, uint64_t hash, const LauncherCall *call) {
  uint64_t slot = hash >> LAUNCHER_CHOICE_BITS;
  slot = slot << LAUNCHER_FIELD_BITS | (uint64_t)call->plan;
  slot = slot << LAUNCHER_FIELD_BITS | (uint64_t)call->entry;
  slot = slot << LAUNCHER_FIELD_BITS | (uint64_t)call->split;
  __atomic_store_n(&memory->slots[hash % LAUNCHER_REMEMBERED], slot, __ATOMIC_RELAXED);
}
