layer_sources = files(
  'address.c',
  'buffer.c',
  'clock.c',
  'error.c',
  'file.c',
  'json.c',
  'log.c',
  'memory.c',
  'stop.c',
  'text.c',
  'thread.c',
  'transcoder.c',
)
