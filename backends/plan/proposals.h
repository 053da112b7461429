// Entries that might serve a kernel, each with its estimated time for every sample.
#ifndef BACKENDS_PLAN_PROPOSALS_H
#define BACKENDS_PLAN_PROPOSALS_H

#include "backends/plan/samples.h"
#include "backends/plan/source.h"

typedef struct Proposal {
  const int *autos;
  const Kernel *kernel; // Checked with them.
  Choices choices;
  Outlook outlook;
  double *microseconds; // By sample; infinite where its conditions fail.
  double *products;     // By sample: its steps, if all SMs shared them evenly; 0 with no products.
  bool pads;            // A product is smaller than its instruction.
} Proposal;

typedef LIST(const Proposal *) Proposals;

typedef struct Proposer {
  Arena *arena;
  const KernelSource *source;
  const BackendOptions *options;
  Samples samples;
  Proposals all;    // The first plan's entries come first.
  bool keeps_autos; // The kernel's results were seen to depend on them.
} Proposer;

// Adds an entry of the first plan.
const Proposal *propose_given(Proposer *proposer, const int *autos, const Kernel *kernel,
                              Choices choices);

// How many times longer a sample takes, at best so far, than its bytes or its products must. 0 for
// one with an odd size, which no search is for.
double gap_to_roofline(const Proposer *proposer, int sample);

// Adds the best entries for one sample, with a split loop and without, unless they are there.
void propose_for_sample(Proposer *proposer, int sample);

// With each `auto` halved, and doubled. A search finds what is best for one sample, and a neighbour
// of that may be as good there and serve more.
void propose_neighbours(Proposer *proposer, const Proposal *middle);

// Adds entries like this one that ask less of the tensors.
void propose_less_aligned(Proposer *proposer, const Proposal *aligned);

#endif
