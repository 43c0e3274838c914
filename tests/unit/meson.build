unit_support = static_library(
  'support',
  ['backends.c', 'fake_driver.c', 'markets.c', 'stores.c', 'support.c'],
  dependencies: [candled_library, check],
)

foreach name : [
  'aggregate',
  'cuts',
  'date',
  'detect',
  'fallback',
  'fold',
  'hello',
  'holidays',
  'ids',
  'interval',
  'market',
  'number',
  'ranks',
  'scan',
  'stamp',
  'store_bars',
  'store_ids',
  'store_merge',
  'store_overlap',
  'store_query',
  'store_repair',
  'store_sources',
  'store_upgrade',
  'wire',
  'zone',
]
  test(
    name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      c_args: '-DDATA_FOLDER="@0@"'.format(meson.project_source_root() / 'tests/data'),
      link_with: unit_support,
      dependencies: [candled_library, check],
    ),
    suite: 'unit',
    protocol: 'tap',
    env: {'CK_TAP_LOG_FILE_NAME': '-', 'CK_VERBOSITY': 'silent'},
    timeout: 600,
  )
endforeach
