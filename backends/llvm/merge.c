// Joins a run of inline assembly into one piece. LLVM's time goes by the number of operands, and
// most of a product's only pass from one instruction to the next. They become registers that the
// piece declares itself:
//
//     %a = asm "ldmatrix $0, [$1]" (%address)          %d = asm "{ .reg .b32 %word<1>;
//     %d = asm "mma $0, $1, $2" (%a, %c)          =>               ldmatrix %word0, [$1];
//                                                                  mma $0, %word0, $2; }"
#include "backends/llvm/assembly.h"
#include "backends/llvm/lines.h"
#include "backends/llvm/prune.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PIECES = 256, MOST_RESULTS = 8 }; // In a run, and of each piece.

typedef struct Result {
  Ref value; // Null if nothing uses it.
  int uses_within;
  bool is_local; // Nothing outside the run uses it.
  int number;    // Among the run's results, or among its locals of this type.
} Result;

typedef struct Piece {
  Ref call;
  int result_count;
  Result results[MOST_RESULTS];
} Piece;

typedef struct Run {
  Emitter *emitter;
  Piece pieces[MOST_PIECES];
  int count;
  int passed_on; // How many operands are results of the run.
} Run;

// ---- Finding a run

static int result_count(Ref call) {
  LLVMTypeRef type = LLVMTypeOf(call);
  if (LLVMGetTypeKind(type) == LLVMStructTypeKind)
    return (int)LLVMCountStructElementTypes(type);
  return LLVMGetTypeKind(type) != LLVMVoidTypeKind;
}

static LLVMTypeRef type_of_result(const Piece *piece, int index) {
  LLVMTypeRef type = LLVMTypeOf(piece->call);
  return piece->result_count > 1 ? LLVMStructGetTypeAtIndex(type, (unsigned)index) : type;
}

// The result of the run that a value is; or null.
static Result *find_result(Run *run, Ref value) {
  bool is_member = LLVMIsAExtractValueInst(value);
  Ref call = is_member ? LLVMGetOperand(value, 0) : value;
  if (!LLVMIsACallInst(call))
    return NULL;
  for (int i = run->count - 1; i >= 0; i--)
    if (run->pieces[i].call == call)
      return &run->pieces[i].results[is_member ? LLVMGetIndices(value)[0] : 0];
  return NULL;
}

// Not one that changes registers in place, which has a number among its constraints; nor a comment,
// a barrier or their like, which have none. Runs that spanned comments would compile faster, but
// ptxas then needs more registers.
static bool can_join(Ref instruction) {
  Ref assembly = called_assembly(instruction);
  if (!assembly || only_gives_value(instruction) || result_count(instruction) > MOST_RESULTS)
    return false;
  size_t length = 0;
  const char *constraints = LLVMGetInlineAsmConstraintString(assembly, &length);
  return length > 0 && strcspn(constraints, "0123456789") == length;
}

static void add_piece(Run *run, Ref call) {
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
    Result *result = find_result(run, LLVMGetOperand(call, i));
    if (result) {
      result->uses_within++;
      run->passed_on++;
    }
  }
  Piece *piece = &run->pieces[run->count++];
  *piece = (Piece){.call = call, .result_count = result_count(call)};
  if (piece->result_count == 1)
    piece->results[0].value = call;
}

// The run will stand where its last piece does, so what lies within must not need it.
static bool can_precede(Run *run, Ref instruction) {
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
    if (find_result(run, LLVMGetOperand(instruction, (unsigned)i)))
      return false;
  return only_gives_value(instruction);
}

static bool reads(const Run *run, Ref value) {
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
    for (int i = 0; i < run->count; i++)
      if (run->pieces[i].call == LLVMGetUser(use))
        return true;
  return false;
}

// Whether a call's result is the next value of a phi that the run reads. The results of a joined
// piece cannot share its inputs' registers, so that phi would cost a move in each iteration.
static bool renews_input(const Run *run, Ref value) {
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
    Ref user = LLVMGetUser(use);
    if (LLVMIsAPHINode(user) ? reads(run, user)
                             : LLVMIsAExtractValueInst(user) && renews_input(run, user))
      return true;
  }
  return false;
}

// ---- Joining it

typedef struct LocalType {
  LLVMTypeRef type;
  const char *suffix, *name;
  int count;
} LocalType;

enum { LOCAL_TYPE_COUNT = 3 };

typedef struct Joiner {
  Run *run;
  Assembly assembly;
  LocalType locals[LOCAL_TYPE_COUNT];
} Joiner;

// Null for a type that always stays LLVM's.
static LocalType *local_type(Joiner *joiner, LLVMTypeRef type) {
  for (int i = 0; i < LOCAL_TYPE_COUNT; i++)
    if (joiner->locals[i].type == type)
      return &joiner->locals[i];
  return NULL;
}

static int use_count(Ref value) {
  int count = 0;
  for (LLVMUseRef use = value ? LLVMGetFirstUse(value) : NULL; use; use = LLVMGetNextUse(use))
    count++;
  return count;
}

static void number_results(Joiner *joiner) {
  Run *run = joiner->run;
  LLVMTypeRef *types = ARENA_ARRAY(run->emitter->arena, LLVMTypeRef, run->count * MOST_RESULTS);
  for (int i = 0; i < run->count; i++)
    for (int j = 0; j < run->pieces[i].result_count; j++) {
      Result *result = &run->pieces[i].results[j];
      LLVMTypeRef type = type_of_result(&run->pieces[i], j);
      LocalType *local = local_type(joiner, type);
      result->is_local = local && use_count(result->value) == result->uses_within;
      result->number = result->is_local ? local->count++ : joiner->assembly.result_count++;
      if (!result->is_local)
        types[result->number] = type;
    }
  joiner->assembly.result_types = types;
}

static void append_result(Joiner *joiner, const Result *result, LLVMTypeRef type) {
  if (result->is_local)
    text_append(&joiner->assembly.text, local_type(joiner, type)->name);
  text_format(&joiner->assembly.text, result->is_local ? "%d" : "$%d", result->number);
}

static void append_operand(Joiner *joiner, const Piece *piece, int index) {
  if (index < piece->result_count) {
    append_result(joiner, &piece->results[index], type_of_result(piece, index));
    return;
  }
  Ref value = LLVMGetOperand(piece->call, (unsigned)(index - piece->result_count));
  const Result *result = find_result(joiner->run, value);
  if (result)
    append_result(joiner, result, LLVMTypeOf(value));
  else
    assembly_append_shared_input(&joiner->assembly, value);
}

static void append_piece(Joiner *joiner, const Piece *piece) {
  size_t length = 0;
  const char *text = LLVMGetInlineAsmAsmString(called_assembly(piece->call), &length);
  text_append(&joiner->assembly.text, "\n\t");
  for (const char *mark; (mark = strchr(text, '$'));) {
    text_append_bytes(&joiner->assembly.text, text, (size_t)(mark - text));
    char *end = NULL;
    append_operand(joiner, piece, (int)strtol(mark + 1, &end, 10));
    text = end;
  }
  text_append(&joiner->assembly.text, text);
}

static void replace_pieces(const Run *run, const Ref *results) {
  for (int i = run->count - 1; i >= 0; i--) {
    const Piece *piece = &run->pieces[i];
    for (int j = 0; j < piece->result_count; j++) {
      const Result *result = &piece->results[j];
      if (result->value && !result->is_local)
        LLVMReplaceAllUsesWith(result->value, results[result->number]);
      if (result->value && result->value != piece->call)
        LLVMInstructionEraseFromParent(result->value);
    }
    LLVMInstructionEraseFromParent(piece->call);
  }
}

static void join(Run *run) {
  Emitter *emitter = run->emitter;
  Joiner joiner = {run, assembly_begin(emitter, NULL, 0, NULL),
                   .locals = {{emitter->i32, "b32", "%word", 0},
                              {emitter->f32, "f32", "%float", 0},
                              {emitter->f64, "f64", "%double", 0}}};
  joiner.assembly.writes_before_reading = true;
  number_results(&joiner);
  text_append(&joiner.assembly.text, "{");
  for (int i = 0; i < LOCAL_TYPE_COUNT; i++)
    if (joiner.locals[i].count)
      text_format(&joiner.assembly.text, "\n\t.reg .%s %s<%d>;", joiner.locals[i].suffix,
                  joiner.locals[i].name, joiner.locals[i].count);
  for (int i = 0; i < run->count; i++)
    append_piece(&joiner, &run->pieces[i]);
  text_append(&joiner.assembly.text, "\n\t}");

  Ref *results = ARENA_ARRAY(emitter->arena, Ref, joiner.assembly.result_count);
  LLVMPositionBuilderBefore(emitter->builder, run->pieces[run->count - 1].call);
  assembly_finish(&joiner.assembly, results);
  replace_pieces(run, results);
}

static void end_run(Run *run) {
  if (run->passed_on)
    join(run);
  run->count = run->passed_on = 0;
}

static void follow(Run *run, Ref instruction) {
  Result *result = LLVMIsAExtractValueInst(instruction) ? find_result(run, instruction) : NULL;
  if (result) {
    result->value = instruction;
  } else if (can_join(instruction)) {
    bool is_of_other_line =
        run->count && !lines_have_one_tag(run->emitter, instruction, run->pieces[0].call);
    if (run->count == MOST_PIECES || is_of_other_line || renews_input(run, instruction))
      end_run(run);
    add_piece(run, instruction);
  } else if (run->count && !can_precede(run, instruction)) {
    end_run(run);
  }
}

void merge_assembly(Emitter *emitter) {
  Run *run = ARENA_NEW(emitter->arena, Run);
  run->emitter = emitter;
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(emitter->function); block;
       block = LLVMGetNextBasicBlock(block))
    for (Ref each = LLVMGetFirstInstruction(block); each; each = LLVMGetNextInstruction(each))
      follow(run, each);
}
