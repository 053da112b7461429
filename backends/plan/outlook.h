// The model of time, cut down to what a launcher can evaluate for any sizes.
#ifndef BACKENDS_PLAN_OUTLOOK_H
#define BACKENDS_PLAN_OUTLOOK_H

#include "backends/plan/cost.h"

// The points of the model's typical launch have so many `steps`. The times of the entry's own work
// are multiplied by `factor`.
Outlook foresee_outlook(const TimeModel *model, double steps, double factor);

#endif
