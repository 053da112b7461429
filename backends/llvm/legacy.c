// Rewrites lines of LLVM's PTX: each bfe and prmt becomes shifts and masks.
#include "backends/llvm/legacy.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Line {
  char name[32], operands[4][32];
} Line;

static int number_of(const char *text) {
  return (int)strtol(text, NULL, 0);
}

// bfe.u32 result, source, position, length
static void expand_extraction(Text *out, const Line *line) {
  const char *type = line->name + strlen("bfe."), *result = line->operands[0];
  int bits = number_of(type + 1), position = number_of(line->operands[2]);
  int length = number_of(line->operands[3]);
  length = position + length > bits ? bits - position : length;
  text_format(out, "\tshl.b%d \t%s, %s, %d;\n\tshr.%s \t%s, %s, %d;\n", bits, result,
              line->operands[1], bits - position - length, type, result, result, bits - length);
}

// prmt.b32 result, low, high, selectors: each selector names a byte or, from 8, a byte's sign.
static void expand_permutation(Text *out, const Line *line) {
  text_append(out, "\t{\n\t.reg .b32 word, part;\n\tmov.b32 \tword, 0;\n");
  for (int i = 0; i < 4; i++) {
    int selector = number_of(line->operands[3]) >> 4 * i;
    text_format(out,
                "\tshl.b32 \tpart, %s, %d;\n\tshr.s32 \tpart, part, %d;\n"
                "\tand.b32 \tpart, part, 255;\n\tshl.b32 \tpart, part, %d;\n"
                "\tor.b32 \tword, word, part;\n",
                line->operands[selector & 4 ? 2 : 1], 24 - 8 * (selector & 3),
                selector & 8 ? 31 : 24, 8 * i);
  }
  text_format(out, "\tmov.b32 \t%s, word;\n\t}\n", line->operands[0]);
}

// False unless the text is an instruction with four operands.
static bool read_line(const char *text, Line *line) {
  return sscanf(text, " %31s %31[^,], %31[^,], %31[^,], %31[^;]", line->name, line->operands[0],
                line->operands[1], line->operands[2], line->operands[3]) == 5;
}

static bool is_constant(const char *operand) {
  return operand[0] != '%';
}

// LLVM gives these instructions constant positions. Any other form stays, for ptxas to refuse.
static void expand_line(Text *out, const char *text) {
  Line line;
  bool ends_in_constant = read_line(text, &line) && is_constant(line.operands[3]);
  if (ends_in_constant && !strncmp(line.name, "bfe.", strlen("bfe.")) &&
      is_constant(line.operands[2]))
    expand_extraction(out, &line);
  else if (ends_in_constant && !strcmp(line.name, "prmt.b32"))
    expand_permutation(out, &line);
  else
    text_append(out, text);
}

const char *legacy_expand_bit_fields(Arena *arena, const char *ptx) {
  Text out = {.arena = arena};
  while (*ptx) {
    size_t length = strcspn(ptx, "\n");
    length += ptx[length] == '\n';
    expand_line(&out, arena_string(arena, ptx, length));
    ptx += length;
  }
  return text_string(&out);
}
