// For each byte, the kinds of access that it has had, and who made them.
#include "tools/sim/machine/screen.h"

#include "tools/sim/machine/usage.h"

enum { SPAN_BYTES = 64, FIRST_CAPACITY = 256, SLOTS_PER_SPAN = 4 };

// Who has used a byte: a warp, and what its lanes have done since they last met. The fields follow.
typedef uint32_t User;

enum {
  USER_LANE = WARP_SIZE - 1,
  USER_WARP = 1023 * WARP_SIZE, // Its number in the cluster. All ones stand for several warps.
  USER_SEVERAL_LANES = 1 << 15,
  USER_WRITES = 1 << 16,
  USER_MEETING = 1 << 17 // From here up, the count of meetings. A wrap can only fail the screen.
};

typedef struct MemorySpan {
  uint64_t address;
  struct MemorySpan **slot;
  Usage usages[SPAN_BYTES / GRANULE_BYTES];
  User users[SPAN_BYTES]; // Meaningful only for the bytes that have a usage.
} MemorySpan;

static inline uint64_t span_of(uint64_t address) {
  return address / SPAN_BYTES * SPAN_BYTES;
}

static inline MemorySpan **find_slot(const SpanSet *set, uint64_t address) {
  size_t index = table_home(address, set->capacity);
  while (set->slots[index] && set->slots[index]->address != address)
    index = (index + 1) & (set->capacity - 1);
  return &set->slots[index];
}

// Makes room for all the spans that a batch can add.
static void reserve(Arena *arena, SpanSet *set) {
  while (set->spans.count < set->used + MAX_PIECES)
    LIST_PUSH(arena, &set->spans, ARENA_NEW(arena, MemorySpan));
  if ((size_t)set->spans.count * SLOTS_PER_SPAN <= set->capacity)
    return;
  set->capacity = set->capacity ? 2 * set->capacity : FIRST_CAPACITY;
  set->slots = ARENA_ARRAY(arena, MemorySpan *, set->capacity);
  for (int i = 0; i < set->used; i++) {
    MemorySpan *span = set->spans.items[i];
    span->slot = find_slot(set, span->address);
    *span->slot = span;
  }
}

// `span` is that of the piece before, or null.
static inline MemorySpan *find_span(SpanSet *set, MemorySpan *span, uint64_t start) {
  uint64_t address = span_of(start);
  if (span && span->address == address)
    return span;
  MemorySpan **slot = find_slot(set, address);
  if (*slot)
    return *slot;
  span = set->spans.items[set->used++];
  span->address = address;
  span->slot = slot;
  memset(span->usages, 0, sizeof span->usages);
  return *slot = span;
}

static inline Usage *usage_in(MemorySpan *span, uint64_t address) {
  return &span->usages[address % SPAN_BYTES / GRANULE_BYTES];
}

// Adds a thread's access to a byte's earlier ones. Sets `may_race` if another warp made any, or if
// several lanes have used the byte since they last met and one of them wrote.
static inline User add_user(User earlier, User user, bool *may_race) {
  User difference = earlier ^ user;
  if (difference & USER_WARP) {
    *may_race = true;
    return USER_WARP;
  }
  if (difference >= USER_MEETING)
    return user;
  User both = earlier | (user & ~USER_LANE) | (difference & USER_LANE ? USER_SEVERAL_LANES : 0);
  *may_race |= both & USER_SEVERAL_LANES && both & USER_WRITES;
  return both;
}

// `common` is the User of each piece, less its lane. `size` is the batch's: where it is a constant,
// the loops over bytes become a move or two.
__attribute__((always_inline)) static inline bool passes_with_size(SpanSet *set, const Batch *batch,
                                                                   User common, int size) {
  Usage own = usage_of(usage_kind(batch->traits), size), any = usage_of(USAGE_ANY, size);
  Usage rivals = usage_of(usage_rivals(batch->traits), size);
  MemorySpan *span = NULL;
  for (int piece = 0; piece < batch->pattern->count; piece++) {
    uint64_t address = piece_start(batch, piece);
    span = find_span(set, span, address);
    Usage *usage = usage_in(span, address);
    User *users = span->users + address % SPAN_BYTES;
    User user = common | batch->pattern->lanes[piece];
    if (*usage & usage_at(any, address)) {
      bool may_race = false;
      User difference = 0;
      for (int i = 0; i < size; i++)
        difference |= users[i] ^ users[0];
      user = add_user(users[0], user, &may_race);
      for (int i = 1; difference && i < size; i++)
        user = add_user(users[i], user, &may_race);
      if (may_race && *usage & usage_at(rivals, address))
        return false;
    }
    for (int i = 0; i < size; i++)
      users[i] = user;
    *usage |= usage_at(own, address);
  }
  return true;
}

static bool passes_recent(SpanSet *set, const Batch *batch, uint32_t meetings) {
  User common = meetings * USER_MEETING | batch->warp * WARP_SIZE |
                (batch->traits & TRAIT_WRITES ? USER_WRITES : 0);
  switch (batch->size) {
  case 1: return passes_with_size(set, batch, common, 1);
  case 2: return passes_with_size(set, batch, common, 2);
  case 4: return passes_with_size(set, batch, common, 4);
  case 8: return passes_with_size(set, batch, common, 8);
  case GRANULE_BYTES: return passes_with_size(set, batch, common, GRANULE_BYTES);
  default: return passes_with_size(set, batch, common, batch->size);
  }
}

// Here a thread's own accesses count too. A plain read of what was polled fails, because the full
// check must decide whether it counts as strong.
static bool passes_lasting(SpanSet *set, const Batch *batch, bool is_lasting) {
  Usage polled = batch->traits & TRAIT_STRONG ? 0 : USAGE_STRONGLY_READ;
  Usage rivals = usage_of(usage_rivals(batch->traits) | polled, batch->size);
  Usage own = is_lasting ? usage_of(usage_kind(batch->traits), batch->size) : 0;
  MemorySpan *span = NULL;
  for (int piece = 0; piece < batch->pattern->count; piece++) {
    uint64_t address = piece_start(batch, piece);
    if (!is_lasting && !*find_slot(set, span_of(address)))
      continue;
    span = find_span(set, span, address);
    if (*usage_in(span, address) & usage_at(rivals, address))
      return false;
    *usage_in(span, address) |= usage_at(own, address);
  }
  return true;
}

bool screen_passes(Screen *screen, const Batch *batch, uint32_t meetings) {
  if (batch->traits & TRAIT_IN_BLOCK)
    return false;
  bool is_lasting = batch->completion || batch->traits & TRAIT_POLLS;
  reserve(&screen->arena, &screen->recent);
  if (!passes_recent(&screen->recent, batch, meetings))
    return false;
  if (!is_lasting && !screen->lasting.used)
    return true;
  reserve(&screen->arena, &screen->lasting);
  return passes_lasting(&screen->lasting, batch, is_lasting);
}

static void empty(SpanSet *set) {
  for (int i = 0; i < set->used; i++)
    *set->spans.items[i]->slot = NULL;
  set->used = 0;
}

void screen_forget_recent(Screen *screen) {
  empty(&screen->recent);
}

void screen_clear(Screen *screen) {
  empty(&screen->recent);
  empty(&screen->lasting);
}
