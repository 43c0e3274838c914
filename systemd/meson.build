unit_dir = get_option('prefix') / 'lib/systemd/system'

configure_file(
  input: 'candled.service.in',
  output: 'candled.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir'), 'sysconfdir': sysconfdir},
  install_dir: unit_dir,
)
install_data('candled.socket', install_dir: unit_dir)
install_data(
  'candled.sysusers',
  rename: 'candled.conf',
  install_dir: get_option('prefix') / 'lib/sysusers.d',
)
