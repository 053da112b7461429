target_sources(tilec_lib PRIVATE
  document.c
  file.c
  options.c
  request.c
  task.c
  thread.c
  words.c
)
