# Migration N takes a database from format N - 1 to N. A released one is never edited.
migrations = custom_target(
  input: ['0001-initial.sql', '0002-trade-identity.sql'],
  output: 'migrations.c',
  command: [embed, '@OUTPUT@', 'embedded_migrations', '@INPUT@'],
)
