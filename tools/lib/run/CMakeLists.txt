target_sources(tilec_cli PRIVATE
  device.c
  sizes.c
  workload.c
)
