nats = dependency('libnats', version: '>= 3.4', required: get_option('nats'))
libraries += nats

broker_sources = nats.found() ? files(
  'bookmark.c',
  'consumer.c',
  'decoder.c',
  'identity.c',
  'link.c',
  'packer.c',
  'publisher.c',
  'resume.c',
  'service.c',
  'tap.c',
) : files('absent.c')
