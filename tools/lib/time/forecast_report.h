// A forecast as a tilec_timing, as text and as JSON. docs/commands.md has the fields.
#ifndef TOOLS_LIB_TIME_FORECAST_REPORT_H
#define TOOLS_LIB_TIME_FORECAST_REPORT_H

#include "tools/lib/call/document.h"
#include "tools/lib/tilec.h"
#include "tools/lib/time/forecast.h"

// These take a forecast that has an entry, and the source that was compiled for it.
tilec_timing forecast_timing(const Forecast *forecast);
void forecast_append(Text *out, const Forecast *forecast, const Source *source);
json_t *forecast_json(Arena *arena, const Forecast *forecast, const Source *source);

// Says that the time depends on the tensors with these names.
const char *forecast_random_sentence(Arena *arena, const json_t *names);

#endif
