target_sources(tilec_lib PRIVATE
  check.c
  targets.c
  targets_json.c
  targets_text.c
)
