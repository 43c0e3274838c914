executable('insert', 'insert.c', dependencies: dependency('sqlite3'))

if nvcc.found()
  executable(
    'aggregate',
    'aggregate.c',
    custom_target(
      input: 'baseline.cu',
      output: 'baseline.o',
      depfile: 'baseline.d',
      command: nvcc_command,
    ),
    dependencies: candled_library,
  )
  executable('transfer', 'transfer.c', dependencies: candled_library)
endif

if nats.found()
  executable('consume', 'consume.c', dependencies: nats)
endif
