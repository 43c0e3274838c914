unit_support = static_library(
  'support',
  ['backends.c', 'fake_driver.c', 'support.c'],
  dependencies: [candled_library, check],
)

foreach name : [
  'aggregate',
  'fallback',
  'fold',
  'ids',
  'number',
  'scan',
  'scheduler',
  'scheduler_simulation',
  'stamp',
]
  test(
    name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_with: unit_support,
      dependencies: [candled_library, check],
    ),
    suite: 'unit',
    protocol: 'tap',
    env: {'CK_TAP_LOG_FILE_NAME': '-', 'CK_VERBOSITY': 'silent'},
    timeout: 600,
  )
endforeach
