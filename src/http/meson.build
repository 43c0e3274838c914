http_sources = files(
  'body.c',
  'crew.c',
  'events.c',
  'exchange.c',
  'guard.c',
  'lines.c',
  'metrics.c',
  'read.c',
  'resends.c',
  'routes.c',
  'service.c',
  'stream.c',
  'write.c',
)

http_sources += custom_target(
  input: ['page/app.js', 'page/chart.js', 'page/index.html', 'page/style.css'],
  output: 'page.c',
  command: [embed, '@OUTPUT@', 'embedded_page', '@INPUT@'],
)
