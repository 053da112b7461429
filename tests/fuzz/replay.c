// Stands in for libFuzzer's main: gives a harness each file named, whole and cut short.
#include "tests/fuzz/fuzzer.h"
#include "tools/lib/call/file.h"

#include <stdio.h>

enum { CUTS = 40 };

int main(int count, char **words) {
  for (int i = 1; i < count; i++) {
    Arena arena = {0};
    Text text = {.arena = &arena};
    const char *fault = text_read_file(words[i], &text);
    if (fault) {
      fprintf(stderr, "%s: %s\n", words[i], fault);
      return 1;
    }
    for (size_t cut = 1; cut <= CUTS; cut++) {
      size_t length = text.length * cut / CUTS;
      LLVMFuzzerTestOneInput(arena_copy(&arena, text.bytes, length), length);
    }
    arena_free(&arena);
  }
  return count < 2;
}
