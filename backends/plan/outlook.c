// Times a block with no steps and with many, and draws a line through the two for each unit.
#include "backends/plan/outlook.h"

#include "backends/plan/edges.h"
#include "backends/plan/traffic.h"

#include <math.h>

enum { MANY_STEPS = 64 };

static LauncherCost line_through(double empty, double full, double scale) {
  return (LauncherCost){empty * scale, fmax(full - empty, 0) / MANY_STEPS * scale};
}

static double peak_rate(const Chip *chip) {
  return fmax(chip->lanes.f32,
              fmax(chip->warp_products[FACTOR_F16], chip->warpgroup_products[FACTOR_F16]));
}

Outlook foresee_outlook(const TimeModel *model, double steps, double factor) {
  const Card *card = model->card;
  const Chip *chip = card->chip;
  double clock = 1 / card->megahertz, own_clock = factor * clock; // In microseconds.
  double byte = clock / dram_bytes_per_cycle(card);
  double heat = card->loaded_megahertz ? pow(card->megahertz / card->loaded_megahertz, 3) : 0;
  steps = fmax(ceil(steps / model->lowering->typical.split), 1);
  BlockClocks empty = time_block(model, 0), full = time_block(model, MANY_STEPS / steps);
  const double *idle = empty.demand.busy, *busy = full.demand.busy;
  LauncherCost join = join_clocks(model),
               port = line_through(idle[UNIT_PORT], busy[UNIT_PORT], clock);
  Outlook outlook = {
      .times = {.start = full.start * clock,
                .byte = byte,
                .alone = line_through(empty.alone, full.alone, own_clock),
                .beside = line_through(empty.beside, full.beside, own_clock),
                .join = {join.fixed * clock, join.each * clock},
                .edge = {port.each, chip->traffic.outside_row_cycles * clock},
                .matrix = line_through(empty.demand.products, full.demand.products,
                                       clock / peak_rate(chip)),
                .cache = line_through(idle[UNIT_L2], busy[UNIT_L2], own_clock),
                .dram = line_through(idle[UNIT_PORT], busy[UNIT_PORT],
                                     chip->port_bytes_per_cycle * card->sm_count * byte),
                .reread = {-kept_bytes(card, model->lowering->entry.blocks_per_sm) * byte,
                           model->retraced_bytes / steps * card->sm_count * byte},
                .power = line_through(empty.power, full.power, heat * own_clock)}};
  find_edges(model->lowering, outlook.edges);
  return outlook;
}
