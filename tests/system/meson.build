pytest = find_program('pytest-3', 'pytest', required: get_option('tests'))

foreach name : pytest.found() ? [
  'archives',
  'bars',
  'clients',
  'crashes',
  'database',
  'headers',
  'ingest',
  'inspect',
  'keyed',
  'known_files',
  'markets',
  'options',
  'presets',
  'records',
  'text',
  'times',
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
    depends: candled,
    suite: 'system',
    timeout: 3600,
  )
endforeach
