generate = [python, files('generate.py')]

foreach shell, place : {
  'bash': ['candled', 'bash-completion/completions'],
  'zsh': ['_candled', 'zsh/site-functions'],
}
  custom_target(
    shell + '-completion',
    input: 'completion.' + shell + '.in',
    output: place[0],
    command: [generate, candled, '@INPUT@'],
    capture: true,
    install: true,
    install_dir: get_option('datadir') / place[1],
  )
endforeach

scdoc = find_program('scdoc', required: get_option('manuals'))
if scdoc.found()
  keys = executable('keys', 'keys.c', dependencies: candled_library)
  foreach page, program : {'candled.1': candled, 'candled.ini.5': keys}
    custom_target(
      input: custom_target(
        input: page + '.scd',
        output: page + '.scd',
        command: [generate, program, '@INPUT@'],
        capture: true,
      ),
      output: page,
      command: scdoc,
      feed: true,
      capture: true,
      install: true,
      install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
    )
  endforeach
endif

# Laid out as in the source, so that their links to each other resolve.
doc_dir = get_option('datadir') / 'doc/candled'
install_subdir('../docs', install_dir: doc_dir)
install_data('../README.md', '../CHANGELOG.md', install_dir: doc_dir)
