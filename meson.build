project(
  'candled',
  'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=c17', 'buildtype=release', 'warning_level=2'],
)

cc = meson.get_compiler('c')
python = find_program('python3')
sysconfdir = get_option('prefix') / get_option('sysconfdir')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DVERSION="@0@"'.format(meson.project_version()),
  '-DSYSCONFDIR="@0@"'.format(sysconfdir),
  # A fused multiply-add rounds once where the other backends round twice.
  '-ffp-contract=off',
  '-fno-math-errno',
  cc.get_supported_arguments(
    '-Wshadow',
    '-Wvla',
    '-Wstrict-prototypes',
    '-Wmissing-prototypes',
    '-Wno-missing-field-initializers',
    # Messages are cut to their buffers on purpose.
    '-Wno-format-truncation',
  ),
  language: 'c',
)

libraries = [
  dependency('threads'),
  dependency('libuv', version: '>= 1.43'),
  dependency('sqlite3', version: '>= 3.37'),
  dependency('inih'),
  dependency('libxxhash'),
  dependency('yajl'),
  dependency('libarchive'),
  dependency('zlib'),
  dependency('libmicrohttpd', version: '>= 0.9.71'),
  dependency('libsystemd'),
  cc.find_library('unistring'),
  cc.find_library('m'),
]

# Picks the widest vectors at run time, which triples the speed of hashing a file.
if cc.has_function(
  'XXH3_64bits_dispatch',
  prefix: '#include <xxh_x86dispatch.h>',
  dependencies: dependency('libxxhash'),
)
  add_project_arguments('-DHAVE_XXH_DISPATCH', language: 'c')
endif

includes = include_directories('src', 'kernels')
embed = [python, files('scripts/embed.py')]

subdir('sql')
subdir('config')
subdir('kernels')
subdir('src')

candled = executable('candled', cli_sources, dependencies: candled_library, install: true)

subdir('systemd')
subdir('man')
subdir('tests')
subdir('bench')

summary({'CUDA': nvcc.found(), 'AVX2': has_avx2, 'Unit tests': check.found()}, bool_yn: true)
summary({'OpenCL': opencl.found()}, bool_yn: true)
summary({'JetStream': nats.found()}, bool_yn: true)
