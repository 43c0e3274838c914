configure_file(
  input: 'candled.service.in',
  output: 'candled.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir'), 'sysconfdir': sysconfdir},
  install_dir: get_option('prefix') / 'lib/systemd/system',
)
