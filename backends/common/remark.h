// A remark records one decision of the compiler as data: what happened, to what, and why. In
//
//   rejected tma (cp.async.bulk.tensor): it is not worth it for so small a tile
//
// the kind is REMARK_REJECTED, the subject is SUBJECT_COPY_METHOD and the reason REASON_SMALL_TILE.
// Passes leave remarks with REMARK and its like (lowering.h). Words are made last, by remark_text.
#ifndef BACKENDS_COMMON_REMARK_H
#define BACKENDS_COMMON_REMARK_H

#include "backends/host/launch.h"
#include "isa/instructions/instruction.h"
#include "isa/instructions/matrix.h"

typedef enum RemarkKind {
  REMARK_CHOSE,    // One of several alternatives,
  REMARK_REJECTED, // and each of the others.
  REMARK_APPLIED,  // A rewrite or a schedule that was made,
  REMARK_DECLINED, // and one that was not.
  REMARK_MEASURED  // What the finished entry uses.
} RemarkKind;

typedef enum Topic { TOPIC_PLAN, TOPIC_PRODUCT, TOPIC_COPY, TOPIC_SCHEDULE } Topic;

typedef enum SubjectKind {
#define SUBJECT(code, name, topic) SUBJECT_##code,
#include "backends/common/remarks.def"
} SubjectKind;

// What a remark is about. remarks.def says which member each kind uses.
typedef struct Subject {
  SubjectKind kind;
  union {
    const Kernel *kernel;
    const LaunchPlan *plan;
    struct {
      int warps; // That compute.
      bool has_producer;
      int converting_warps;
      int shared_bytes, shared_limit;
      int registers, register_limit;
    } resources;
    struct {
      int at_entry, producer, consumers; // For each thread.
    } registers;
    struct {
      const MatrixInstruction *row;
      const char *spelling;
      Type left, right; // The dot's operands, if it was chosen.
    } instruction;
    struct {
      Element narrow, wide;
    } widening;
    int depth; // How many terms the instruction sums by itself.
    struct {
      CopyMethod method;
      const struct Buffer *buffer; // That the load fills.
      const char *tensor;
      Type tile;
      int piece_bytes;
    } copy;
    struct {
      const char *tensor;
      int least_bytes, most_bytes;
    } adaptive;
    struct {
      int loads, slots;
      bool passes_registers;
    } ring;
    struct {
      const char *tensor;
      int boxes, boxes_at_once; // Of each warp.
    } store;
    struct {
      int extent, padded;
    } padding;
    int blocks; // Of a cluster.
    int band_rows;
    int rounds;
    int repeats;
  };
} Subject;

typedef enum ReasonKind {
#define REASON(code, name) REASON_##code,
#include "backends/common/remarks.def"
} ReasonKind;

// Why it happened. remarks.def says which member each kind uses.
typedef struct Reason {
  ReasonKind kind;
  union {
    Objection objection;
    struct {
      int own, chosen; // Multiply-adds for one SM in one clock.
    } rates;
    Element element;
    const char *family; // Of matrix instructions.
    int alignment;      // The bytes that are needed.
  };
} Reason;

enum { NO_REMARK = -1 };

typedef struct Remark {
  RemarkKind kind;
  Location location;
  Subject subject;
  Reason reason;

  // The rest is set as it is added.
  const char *pass;
  const Entry *entry; // Null if it is about the kernel as a whole.
  int parent;         // The index of the remark that it gives a detail of, or NO_REMARK.
} Remark;

typedef LIST(Remark) Remarks;

// A detail belongs to the latest remark that is not a detail itself.
void remarks_add(Arena *arena, Remarks *remarks, Remark remark, bool is_detail);

Topic remark_topic(const Remark *remark);

// Names for programs, such as "rejected", "copy-method" and "has-limit". They never change.
const char *remark_kind_name(RemarkKind kind);
const char *subject_name(SubjectKind kind);
const char *reason_name(Reason reason);

// The words of `--explain`, which indents a detail.
const char *remark_text(Arena *arena, const Remark *remark);

// For a rejection, this is what follows "it". Null for no reason.
const char *reason_text(Arena *arena, Reason reason);

#endif
