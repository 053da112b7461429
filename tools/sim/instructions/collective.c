// Instructions among the lanes of a warp: shfl, vote, match, redux, elect and activemask.
// They bring lanes together, but order no memory.
#include "tools/sim/instructions/decoder.h"

typedef enum Shuffle { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX } Shuffle;
typedef enum Vote { VOTE_ALL, VOTE_ANY, VOTE_UNIFORM, VOTE_BALLOT } Vote;
typedef enum Reduction { ADD, MINIMUM, MAXIMUM, AND, OR, XOR } Reduction;

// A lane's two results; `undefined` is of the first.
typedef struct Outcome {
  uint64_t value;
  unsigned undefined;
  bool predicate;
} Outcome;

// `members` are the lanes that take part with this one.
typedef struct Collective {
  Outcome (*outcome)(const Warp *warp, const Instruction *instruction, unsigned lane,
                     LaneMask members);
} Collective;

static Outcome shuffle(const Warp *warp, const Instruction *instruction, unsigned lane,
                       LaneMask members) {
  int own = (int)lane, b = (int)(source_value(warp, instruction, 1, lane) & 31);
  uint64_t c = source_value(warp, instruction, 2, lane);
  int segment = (int)(c >> 8 & 31), limit = (own & segment) | ((int)(c & 31) & ~segment);
  int choices[] = {own - b, own + b, own ^ b, (own & segment) | (b & ~segment)};
  int chosen = choices[instruction->operation];
  bool is_in_range = instruction->operation == SHUFFLE_UP ? chosen >= limit : chosen <= limit;
  unsigned from = is_in_range ? (unsigned)chosen : lane;
  return (Outcome){source_value(warp, instruction, 0, from),
                   members >> from & 1 ? undefined_bytes(warp, instruction->sources[0], from)
                                       : 0xFF,
                   is_in_range};
}

static Outcome vote(const Warp *warp, const Instruction *instruction, unsigned lane,
                    LaneMask members) {
  (void)lane;
  LaneMask ayes = 0;
  FOR_EACH_LANE (voter, members)
    ayes |= (LaneMask)(source_value(warp, instruction, 0, voter) & 1) << voter;
  ayes ^= instruction->flags & FLAG_NEGATE ? members : 0;
  uint64_t answers[] = {ayes == members, ayes != 0, !ayes || ayes == members, ayes};
  return (Outcome){.value = answers[instruction->operation]};
}

// `operation` is whether all must match.
static Outcome match(const Warp *warp, const Instruction *instruction, unsigned lane,
                     LaneMask members) {
  LaneMask same = 0;
  FOR_EACH_LANE (other, members) {
    uint64_t difference =
        source_value(warp, instruction, 0, other) ^ source_value(warp, instruction, 0, lane);
    same |= (LaneMask) !(difference & instruction->type->mask) << other;
  }
  return (Outcome){.value = instruction->operation && same != members ? 0 : same,
                   .predicate = same == members};
}

static Outcome reduce(const Warp *warp, const Instruction *instruction, unsigned lane,
                      LaneMask members) {
  int64_t a = (int64_t)integer_extend(instruction->type, source_value(warp, instruction, 0, lane));
  FOR_EACH_LANE (other, members & ~LANE_BIT(lane)) {
    int64_t b =
        (int64_t)integer_extend(instruction->type, source_value(warp, instruction, 0, other));
    int64_t answers[] = {a + b, a < b ? a : b, a > b ? a : b, a & b, a | b, a ^ b};
    a = answers[instruction->operation];
  }
  return (Outcome){.value = (uint64_t)a};
}

static Outcome elect(const Warp *warp, const Instruction *instruction, unsigned lane,
                     LaneMask members) {
  (void)warp, (void)instruction;
  return (Outcome){.value = (uint64_t)first_lane(members),
                   .predicate = first_lane(members) == (int)lane};
}

static Outcome list_members(const Warp *warp, const Instruction *instruction, unsigned lane,
                            LaneMask members) {
  (void)warp, (void)instruction, (void)lane;
  return (Outcome){.value = members};
}

static void execute_collective(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  const Collective *collective = instruction->detail;
  Outcome outcomes[WARP_SIZE], latest = {0};
  LaneMask latest_members = 0;
  FOR_EACH_LANE (lane, lanes) {
    LaneMask members = lanes;
    if (instruction->convergence == CONVERGE_MEMBERS)
      members &= (LaneMask)source_value(warp, instruction, instruction->source_count - 1, lane);
    // A vote gives the same to all of its members.
    if (collective->outcome != vote || !members || members != latest_members)
      latest = collective->outcome(warp, instruction, lane, members);
    latest_members = members;
    outcomes[lane] = latest;
  }
  FOR_EACH_LANE (lane, lanes) {
    write_lane(warp, instruction->results[0], lane, outcomes[lane].value, outcomes[lane].undefined);
    if (instruction->result_count > 1)
      write_lane(warp, instruction->results[1], lane, outcomes[lane].predicate, 0);
  }
}

// Reads the member mask, which only targets whose lanes run in lockstep may go without.
static void finish(Decoder *decoder, const Collective *collective) {
  decoder->instruction->execute = execute_collective;
  decoder->instruction->detail = collective;
  if (decoder->kernel->pairs_across_branches)
    require(decoder, "sync");
  else if (!take(decoder, "sync"))
    return;
  decoder->instruction->convergence = CONVERGE_MEMBERS;
  read_source(decoder, type_named("b32"));
}

static void decode_shfl(Decoder *decoder) {
  static const Collective collective = {shuffle};
  decoder->instruction->operation = require_choice(decoder, "up down bfly idx");
  const Type *type = require_type(decoder, "b32");
  read_result_pair(decoder, type);
  read_source(decoder, type);
  mark_data(decoder, 0);
  read_sources(decoder, type, 2);
  finish(decoder, &collective);
}

static void decode_vote(Decoder *decoder) {
  static const Collective collective = {vote};
  int mode = decoder->instruction->operation = require_choice(decoder, "all any uni ballot");
  read_result(decoder, require_type(decoder, mode == VOTE_BALLOT ? "b32" : "pred"));
  read_predicate(decoder);
  finish(decoder, &collective);
}

static void decode_match(Decoder *decoder) {
  static const Collective collective = {match};
  decoder->instruction->operation = require_choice(decoder, "any all");
  decoder->instruction->type = require_type(decoder, "b32 b64");
  read_result_pair(decoder, type_named("b32"));
  read_source(decoder, decoder->instruction->type);
  finish(decoder, &collective);
}

static void decode_redux(Decoder *decoder) {
  static const Collective collective = {reduce};
  Instruction *instruction = decoder->instruction;
  instruction->operation = require_choice(decoder, "add min max and or xor");
  instruction->type = require_type(decoder, instruction->operation >= AND ? "b32" : "u32 s32");
  read_result(decoder, instruction->type);
  read_source(decoder, instruction->type);
  finish(decoder, &collective);
}

static void decode_elect(Decoder *decoder) {
  static const Collective collective = {elect};
  read_result_pair(decoder, type_named("b32"));
  finish(decoder, &collective);
}

static void decode_activemask(Decoder *decoder) {
  static const Collective collective = {list_members};
  read_result(decoder, require_type(decoder, "b32"));
  decoder->instruction->execute = execute_collective;
  decoder->instruction->detail = &collective;
}

const Opcode collective_opcodes[] = {{"shfl", decode_shfl, 0, CATEGORY_WARP},
                                     {"vote", decode_vote, 0, CATEGORY_WARP},
                                     {"match", decode_match, 0, CATEGORY_WARP},
                                     {"redux", decode_redux, 0, CATEGORY_WARP},
                                     {"elect", decode_elect, 0, CATEGORY_WARP},
                                     {"activemask", decode_activemask, 0, CATEGORY_WARP},
                                     {0}};
