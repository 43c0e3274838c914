layer_sources = files(
  'control/clients.c',
  'control/socket.c',
  'handles.c',
  'http/body.c',
  'http/exchange.c',
  'http/guard.c',
  'http/metrics.c',
  'http/read.c',
  'http/read_ticks.c',
  'http/resends.c',
  'http/routes.c',
  'http/service.c',
  'http/stream.c',
  'http/write.c',
  'setup.c',
  'status.c',
  'systemd.c',
  'tcp/connections.c',
  'tcp/listeners.c',
  'thread_pool.c',
  'view/columns.c',
  'view/follower.c',
  'view/range.c',
  'view/tick_lines.c',
  'view/tick_range.c',
  'watch/follow.c',
  'watch/watch.c',
)

layer_sources += custom_target(
  input: ['http/page/app.js', 'http/page/chart.js', 'http/page/index.html', 'http/page/style.css'],
  output: 'page.c',
  command: [embed, '@OUTPUT@', 'embedded_page', '@INPUT@'],
)

layer_sources += nats.found() ? files(
  'nats/consumer.c',
  'nats/identity.c',
  'nats/link.c',
  'nats/position.c',
  'nats/source.c',
) : files('nats/absent.c')
