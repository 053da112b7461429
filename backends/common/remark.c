// Keeps remarks, and gives their parts the names that programs know them by.
#include "backends/common/remark.h"

static const struct {
  const char *name;
  Topic topic;
} subjects[] = {
#define SUBJECT(code, name, topic) {name, TOPIC_##topic},
#include "backends/common/remarks.def"
};

void remarks_add(Arena *arena, Remarks *remarks, Remark remark, bool is_detail) {
  remark.parent = NO_REMARK;
  if (is_detail) {
    int last = remarks->count - 1;
    int parent_of_last = remarks->items[last].parent;
    remark.parent = parent_of_last == NO_REMARK ? last : parent_of_last;
  }
  LIST_PUSH(arena, remarks, remark);
}

Topic remark_topic(const Remark *remark) {
  return subjects[remark->subject.kind].topic;
}

const char *remark_kind_name(RemarkKind kind) {
  static const char *const names[] = {[REMARK_CHOSE] = "chose",
                                      [REMARK_REJECTED] = "rejected",
                                      [REMARK_APPLIED] = "applied",
                                      [REMARK_DECLINED] = "declined",
                                      [REMARK_MEASURED] = "measured"};
  return names[kind];
}

const char *subject_name(SubjectKind kind) {
  return subjects[kind].name;
}

const char *reason_name(Reason reason) {
  static const char *const names[] = {
#define REASON(code, name) name,
#include "backends/common/remarks.def"
  };
  if (reason.kind == REASON_OBJECTION)
    return objection_name(reason.objection.kind);
  return names[reason.kind];
}
