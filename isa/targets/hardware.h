// The units, rates and latencies of chips and cards. hardware.def has each with its source, and
// `tilec targets`, the choice of instructions, the planner and the simulator's clock read it there.
#ifndef ISA_TARGETS_HARDWARE_H
#define ISA_TARGETS_HARDWARE_H

#include "isa/targets/target.h"

// What a tensor core multiplies. Sums are 32 bits wide unless the name says otherwise.
typedef enum FactorType {
  FACTOR_F16_INTO_F16,
  FACTOR_F16, // And bf16.
  FACTOR_TF32,
  FACTOR_F64,
  FACTOR_F8,
  FACTOR_I8,
  FACTOR_I4,
  FACTOR_B1,
  FACTOR_COUNT
} FactorType;

// From an instruction's issue until another can use its result, when nothing is in its way.
typedef struct Latencies {
  double arithmetic, f16, f64, special, shuffle, branch;
  double warp_product, warpgroup_product; // Beyond the time that its multiply-adds take.
  double shared, remote_shared;           // The second is another block's, in a cluster.
  double l1, l2, dram;                    // A load that finds its data there.
  double tensor_copy;                     // What TMA adds to those.
  double barrier, cluster_barrier;        // From the last arrival.
  double mbarrier;                        // From the end of a phase until a waiter goes on.
  double block_start;                     // From a block's exit until the next one runs.

  // These are 0 where they are not known.
  double condition;       // What a branch adds to the latency of its predicate.
  double ended_phase;     // What a wait for a phase that is over adds to a load's.
  double proxy_fence;     // That fence.proxy.async holds its warp,
  double cluster_release; // and likewise an arrival at the cluster's barrier, unless relaxed.
  double copy_operands;   // Until a bulk store has read its registers, and they may change.
  double first_map;       // That an SM's first copy waits for its tensor map.
  double block_interval;  // Between the starts of two blocks on one SM.
} Latencies;

// What tools/bench/probes.py has measured on a chip.
typedef struct Probed {
  Latencies latency;
  double launch_microseconds;
} Probed;

// Where traffic does not go at the rates of an SM's port and of L2. All 0 if that is not known.
typedef struct TrafficRates {
  double crowd;                      // TMA slows down with the SMs at work, until this many are.
  double lone_copy_rate, copy_rate;  // The bytes that it brings in a cycle, alone and in a crowd.
  double outside_row_cycles;         // For a row of a box that is outside its tensor, in a crowd.
  double store_rate;                 // The bytes that leave an SM in a cycle.
  double store_cost, reduction_cost; // A byte's time in L2, in those of a byte that is read.
} TrafficRates;

// One design of SM. Rates are for a whole SM in one cycle, and latencies are in its cycles.
typedef struct Chip {
  const char *name;
  int schedulers;
  double issue_rate; // Warp instructions, for each scheduler.

  // Lanes. An instruction on a packed pair counts once.
  struct {
    double f32, f16, f64;
    double logic;    // Integer addition, shifts and logic; comparison, selection, min and max.
    double multiply; // Of 32-bit integers.
    double special;  // ex2, rcp and their kind.
    double convert;  // Between integers and floats, and to or from 64 bits.
    double narrow;   // From f32 to 16- and 8-bit floats.
  } lanes;

  struct {
    int count, generation;
    const char *types; // That they multiply natively, separated by spaces.
  } tensor_cores;

  // Dense multiply-adds; 0 where there is no such instruction. Sparse ones count double.
  double warp_products[FACTOR_COUNT];      // mma and wmma.
  double warpgroup_products[FACTOR_COUNT]; // wgmma, or tcgen05.mma.
  int queued_products;         // The wgmma that an SM takes before the next one blocks its warp,
  double least_product_cycles; // and the least time that one takes.
  double write_conflict; // The cycles that a wgmma loses to another write, as it writes its sums.

  Latencies latency;    // As published. The planner's weights were fitted with these,
  const Probed *probed; // so only the clock takes these in their place. Null if there are none.

  TrafficRates traffic;
  double operand_cycles; // That reading an fma's three registers takes, on average; 0 if hidden.
  int merged_reads;      // Of one line by several SMs at once, that L2 serves as one; 0 for none.

  double shared_bytes_per_cycle; // Of shared memory and L1 together.
  double port_bytes_per_cycle;   // Between one SM and L2, each way.
  int l1_bytes;                  // With any shared memory that is carved out of it.
  bool shared_is_carved_from_l1;
} Chip;

// The bytes that leave an SM in a cycle. Those for another SM are taken to go as fast as stores.
static inline double chip_sending_rate(const Chip *chip) {
  return chip->traffic.store_rate > 0 ? chip->traffic.store_rate : chip->port_bytes_per_cycle;
}

// A GPU that one can buy.
typedef struct Card {
  const char *name; // As gpus.def spells it, with any variant after it: "H100 PCIe".
  const Chip *chip;
  int number; // Of its target.
  int sm_count;
  double megahertz;        // The clock that it holds while it has power to spare.
  double peak_megahertz;   // The clock behind its data sheet's peak rates.
  double loaded_megahertz; // With its tensor cores always busy; 0 if not known to slow down.
  double dram_gigabytes_per_second; // The data sheet's,
  double dram_efficiency;           // and the fraction of it that a streaming kernel reaches.
  double l2_bytes;                  // That data read by all SMs can fill.
  double l2_bytes_per_cycle;        // For all SMs together.
  double launch_microseconds;       // That a kernel adds to a stream, beyond its blocks' time.
  bool slows_only_for_products;     // Other work stays within its power limit.
  bool halves_wide_sums;            // Tensor cores take twice as long over sums of f32.
  bool is_calibrated;               // The model has been held against timings on it.
} Card;

// What a fully busy part of a GPU draws, as a fraction of what its fully busy tensor cores do.
typedef struct PowerFractions {
  double issue;
  double l2; // Serving the SMs, and filling from DRAM.
} PowerFractions;

extern const PowerFractions power_fractions;

extern const Card cards[];
extern const int card_count;

// The card that a target's name alone stands for. Every target has one.
const Card *card_typical(const Target *target);

// The chip of that card.
const Chip *target_chip(const Target *target);

// 0 if it lacks f64. Its chip has a rate for the type all the same, since f32 stands in for it.
int target_f64_units(const Target *target);

// The card that a GPU's name means, read as target_find reads it. Null if the spelling is not
// a GPU, or if the table has no figures for it.
const Card *card_find(const char *spelling);

#endif
