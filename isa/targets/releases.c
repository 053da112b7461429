// The tables of releases. First releases are from the PTX manual's release history, and last ones
// from NVIDIA's "CUDA Toolkit, Driver, and Architecture Matrix".
#include "isa/targets/releases.h"

// clang-format off
static const struct {
  int number;
  Lifetime lifetime;
} lifetimes[] = {
    // sm    CUDA      last
    //     from   to driver
    { 10, { 10,  60, 340}},
    { 11, { 10,  65, 340}},
    { 12, { 20,  65, 340}},
    { 13, { 20,  65, 340}},
    { 20, { 30,  80, 390}},
    { 21, { 32,  80, 390}},
    { 30, { 42, 102, 470}},
    { 32, { 60, 102, 470}},
    { 35, { 50, 118, 470}},
    { 37, { 65, 118, 470}},
    { 50, { 60, 129, 580}},
    { 52, { 65, 129, 580}},
    { 53, { 70, 129, 580}},
    { 60, { 80, 129, 580}},
    { 61, { 80, 129, 580}},
    { 62, { 80, 129, 580}},
    { 70, { 90, 129, 580}},
    { 72, { 91, 129, 580}},
    { 75, {100,   0,   0}},
    { 80, {110,   0,   0}},
    { 86, {111,   0,   0}},
    { 87, {114,   0,   0}},
    { 88, {130,   0,   0}},
    { 89, {118,   0,   0}},
    { 90, {118,   0,   0}},
    {100, {128,   0,   0}},
    {103, {129,   0,   0}},
    {107, {134,   0,   0}},
    {110, {130,   0,   0}},
    {120, {128,   0,   0}},
    {121, {129,   0,   0}},
};

// PTX 1.5 came with a driver alone.
static const Release releases[] = {
    {10,  10,   0}, {11,  11,   0}, {12,  20,   0}, {13,  21,   0}, {14,  22,   0}, {15,  0, 190},
    {20,  30, 195}, {21,  31, 256}, {22,  32, 260}, {23,  40, 270}, {30,  41, 285}, {30,  42, 295},
    {31,  50, 302}, {32,  55, 319}, {40,  60, 331}, {41,  65, 340}, {42,  70, 346}, {43,  75, 352},
    {50,  80, 361}, {60,  90, 384}, {61,  91, 387}, {62,  92, 396}, {63, 100, 400}, {64, 101, 418},
    {65, 102, 440}, {70, 110, 445}, {71, 111, 455}, {72, 112, 460}, {73, 113, 465}, {74, 114, 470},
    {75, 115, 495}, {76, 116, 510}, {77, 117, 515}, {78, 118, 520}, {80, 120, 525}, {81, 121, 530},
    {82, 122, 535}, {83, 123, 545}, {84, 124, 550}, {85, 125, 555}, {86, 127, 565}, {87, 128, 570},
    {88, 129, 575}, {90, 130, 580}, {91, 131, 590}, {92, 132, 595}, {93, 133, 610}, {94, 134, 615},
    {95, 135, 620},
};
// clang-format on

Lifetime target_lifetime(const Target *target) {
  for (int i = 0; i < COUNT_OF(lifetimes); i++)
    if (lifetimes[i].number == target_number(target))
      return lifetimes[i].lifetime;
  return (Lifetime){0};
}

const Release *release_first_with(int ptx_version, const Target *target) {
  int first_cuda = target ? target_lifetime(target).first_cuda : 1;
  for (int i = 0; i < COUNT_OF(releases); i++)
    if (releases[i].ptx_version >= ptx_version && releases[i].cuda >= first_cuda)
      return &releases[i];
  return NULL;
}

int release_last_version(const Target *gpu) {
  int last_driver = target_lifetime(gpu).last_driver, version = 0;
  for (int i = 0; i < COUNT_OF(releases); i++)
    if (!last_driver || releases[i].driver <= last_driver)
      version = releases[i].ptx_version;
  return version;
}

bool is_ptx_version(int version) {
  for (int i = 0; i < COUNT_OF(releases); i++)
    if (releases[i].ptx_version == version)
      return true;
  return false;
}

const char *version_text(Arena *arena, int version) {
  return arena_format(arena, "%d.%d", version / 10, version % 10);
}

const char *release_text(Arena *arena, const Release *release) {
  const char *cuda = version_text(arena, release->cuda);
  return release->driver ? arena_format(arena, "CUDA %s (driver r%d)", cuda, release->driver)
                         : arena_format(arena, "CUDA %s", cuda);
}
