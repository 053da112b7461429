#include "support/element.h"

#include <string.h>

bool element_from_name(const char *name, Element *element) {
  for (int i = 0; i < ELEMENT_COUNT; i++)
    if (!strcmp(name, element_info[i].name)) {
      *element = (Element)i;
      return true;
    }
  return false;
}

double element_read(Element element, const void *data, int64_t index) {
  const ElementInfo *format = &element_info[element];
  int64_t first_bit = index * format->bits;
  uint64_t bits = 0;
  const unsigned char *first = (const unsigned char *)data + (first_bit >> 3);
  for (int i = 0; i < format->bytes; i++)
    bits |= (uint64_t)first[i] << 8 * i;
  return element_decode(element, bits >> (first_bit & 7));
}

void element_write(Element element, void *data, int64_t index, double value) {
  const ElementInfo *format = &element_info[element];
  int64_t first_bit = index * format->bits;
  unsigned char *first = (unsigned char *)data + (first_bit >> 3);
  uint64_t bits = element_encode(element, value) << (first_bit & 7);
  if (element_is_packed(element))
    bits |= *first & ~(((1U << format->bits) - 1) << (first_bit & 7));
  for (int i = 0; i < format->bytes; i++)
    first[i] = (unsigned char)(bits >> 8 * i);
}
