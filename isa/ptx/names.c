// One hash table holds the names of all scopes, keyed by scope and text.
#include "isa/ptx/names.h"

#include <stdlib.h>
#include <string.h>

static bool is_spelt(const char *word, const char *text, size_t length) {
  return !strncmp(word, text, length) && !word[length];
}

static PtxName **find_link(PtxNames *names, const PtxScope *scope, const char *text, size_t length,
                           bool is_range) {
  uint32_t hash = (uint32_t)((uintptr_t)scope >> 4);
  for (size_t i = 0; i < length; i++)
    hash = hash * 31 + (unsigned char)text[i];
  PtxName **link = &names->buckets[hash % COUNT_OF(names->buckets)];
  for (; *link; link = &(*link)->next) {
    const PtxName *name = *link;
    if (name->scope == scope && (name->range > 0) == is_range && is_spelt(name->text, text, length))
      break;
  }
  return link;
}

PtxName *ptx_names_declare(PtxNames *names, const PtxScope *scope, const char *text, int range) {
  PtxName **link = find_link(names, scope, text, strlen(text), range > 0);
  if (!*link) {
    *link = ARENA_NEW(names->arena, PtxName);
    **link = (PtxName){.scope = scope, .text = text, .range = range};
  }
  return *link;
}

static size_t length_without_number(const char *text) {
  size_t length = strlen(text);
  while (length && text[length - 1] >= '0' && text[length - 1] <= '9')
    length--;
  return length;
}

PtxName *ptx_names_find(PtxNames *names, const PtxScope *scope, const char *text) {
  size_t length = strlen(text), stem = length_without_number(text);
  for (; scope; scope = scope->parent) {
    PtxName *name = *find_link(names, scope, text, length, false);
    if (name)
      return name;
    for (size_t split = stem; split < length; split++) { // A stem may itself end in digits.
      name = *find_link(names, scope, text, split, true);
      if (name && strtoull(text + split, NULL, 10) < (unsigned)name->range)
        return name;
    }
  }
  return NULL;
}

static bool is_among(const char *text, size_t length, const char *const *words, int count) {
  for (int i = 0; i < count; i++)
    if (is_spelt(words[i], text, length))
      return true;
  return false;
}

bool ptx_is_special_register(const char *text) {
  static const char *const vectors[] = {"%tid",           "%ntid",          "%ctaid",
                                        "%nctaid",        "%clusterid",     "%nclusterid",
                                        "%cluster_ctaid", "%cluster_nctaid"};
  static const char *const numbered[] = {"%pm", "%envreg", "%reserved_smem_offset_"};
  static const char *const scalars[] = {"%laneid",
                                        "%warpid",
                                        "%nwarpid",
                                        "%smid",
                                        "%nsmid",
                                        "%gridid",
                                        "%is_explicit_cluster",
                                        "%cluster_ctarank",
                                        "%cluster_nctarank",
                                        "%lanemask_eq",
                                        "%lanemask_le",
                                        "%lanemask_lt",
                                        "%lanemask_ge",
                                        "%lanemask_gt",
                                        "%clock",
                                        "%clock_hi",
                                        "%clock64",
                                        "%globaltimer",
                                        "%globaltimer_lo",
                                        "%globaltimer_hi",
                                        "%total_smem_size",
                                        "%aggr_smem_size",
                                        "%dynamic_smem_size",
                                        "%reserved_smem_offset_begin",
                                        "%reserved_smem_offset_end",
                                        "%reserved_smem_offset_cap",
                                        "%perctamemoryoffset",
                                        "%perctamemorysize",
                                        "%locality_domain_id",
                                        "%locality_domain_supplemental_sm",
                                        "%current_graph_exec"};
  const char *dot = strchr(text, '.');
  if (dot)
    return dot[1] && strchr("xyzw", dot[1]) && !dot[2] &&
           is_among(text, (size_t)(dot - text), vectors, COUNT_OF(vectors));
  if (!strncmp(text, "%pm", 3) && text[3] >= '0' && text[3] <= '7' && !strcmp(text + 4, "_64"))
    return true;
  return is_among(text, strlen(text), vectors, COUNT_OF(vectors)) ||
         is_among(text, strlen(text), scalars, COUNT_OF(scalars)) ||
         is_among(text, length_without_number(text), numbered, COUNT_OF(numbered));
}
