check = dependency('check', required: get_option('tests'))
