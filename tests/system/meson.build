pytest = find_program('pytest-3', 'pytest', required: get_option('tests'))

# A sanitizer's runtime must be loaded first, so nothing can be preloaded there.
if opencl.found() and get_option('b_sanitize') == 'none'
  shared_module(
    'opencl_disguise',
    'opencl_disguise.c',
    dependencies: [opencl.partial_dependency(compile_args: true), cc.find_library('dl')],
  )
endif

foreach name : pytest.found() ? [
  'access',
  'archives',
  'bars',
  'broker',
  'clients',
  'config_sections',
  'containment',
  'crashes',
  'database',
  'dedup',
  'devices',
  'faults',
  'file_identity',
  'headers',
  'http_guard',
  'http_read',
  'http_stream',
  'http_write',
  'ingest',
  'inspect',
  'keyed',
  'known_files',
  'limits',
  'manuals',
  'markets',
  'merge',
  'options',
  'overlap',
  'presets',
  'records',
  'reload',
  'replace',
  'sources',
  'spill',
  'stored_markets',
  'systemd',
  'text',
  'times',
  'trade_identity',
  'upgrade',
  'upkeep',
  'walkthrough',
  'watch',
  'wire',
  'zones',
] : []
  test(
    name,
    pytest,
    args: [
      '--quiet',
      '--junitxml=' + meson.current_build_dir() / name + '.xml',
      files('test_' + name + '.py'),
    ],
    env: {'CANDLED': candled.full_path()},
    depends: [candled, faulty_disk],
    suite: 'system',
    priority: name == 'broker' ? 1 : 0, # The slowest begins first.
    timeout: 3600,
  )
endforeach
