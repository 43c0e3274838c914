faulty_disk = shared_module(
  'disk',
  'disk.c',
  dependencies: [dependency('sqlite3'), dependency('threads'), cc.find_library('dl')],
)
