check = dependency('check', required: get_option('tests'))
if check.found()
  subdir('unit')
endif
subdir('faults')
subdir('system')
if get_option('fuzzers')
  subdir('fuzz')
endif
