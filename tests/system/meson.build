pytest = find_program('pytest-3', 'pytest', required: get_option('tests'))

foreach name : pytest.found() ? [
  'bars',
  'clients',
  'crashes',
  'database',
  'ingest',
  'known_files',
  'markets',
  'options',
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
