// Compares a device's results with the reference evaluator's.
#ifndef TOOLS_LIB_VERIFY_JUDGE_H
#define TOOLS_LIB_VERIFY_JUDGE_H

#include "tools/lib/tilec.h"
#include "tools/lib/verify/accuracy.h"
#include "tools/lib/verify/pattern.h"
#include "tools/lib/verify/reference.h"

typedef struct Evidence {
  const Workload *before, *got;
  const Reference *wanted;
  const Accuracy *accuracies; // From the survey.
  bool is_exact_only;         // Pass over the outputs that are not exact.
  bool is_sample;             // The reference ran only some points: pass over what it left alone.
  // If set, differences that are within their margins but look wrong are held against those of
  // perturbed runs, which is slow. Otherwise they leave the verdict unsure.
  Random *random;
} Evidence;

typedef struct Judgement {
  tilec_finding finding; // With its kind and verdict, and the outputs or the stray write.
  Census **excusals;     // By parameter; null unless some of its elements were excused.
  bool has_excusals;
  int unsure; // The parameter, with that verdict.
} Judgement;

// Whether the results are right, and nothing else was written. With an `earlier` judgement of
// other values in the same tensors, elements that both would excuse count against this one.
Judgement judge_results(Arena *arena, const Evidence *evidence, const Judgement *earlier);

#endif
