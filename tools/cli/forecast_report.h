// A forecast as text and as JSON. docs/commands.md has the fields.
#ifndef TOOLS_CLI_FORECAST_REPORT_H
#define TOOLS_CLI_FORECAST_REPORT_H

#include "tools/lib/report/document.h"
#include "tools/lib/time/forecast.h"

// Both take a forecast that has an entry, and the source that was compiled for it.
void forecast_append(Text *out, const Forecast *forecast, const Source *source);
json_t *forecast_json(Arena *arena, const Forecast *forecast, const Source *source);

// A figure with six digits, which is more than a prediction or a timing can claim.
json_t *forecast_json_figure(Arena *arena, double number);

// Says that the time depends on the tensors with these names.
const char *forecast_random_sentence(Arena *arena, const json_t *names);

#endif
