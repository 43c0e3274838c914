candled(1)

# NAME

candled - turn market ticks into OHLCV bars in one SQLite file

# SYNOPSIS

*candled* _COMMAND_ [_OPTIONS_] [_OPERANDS_]++
*candled* [_COMMAND_] *--help*++
*candled --version*

# DESCRIPTION

candled reads trades, quotes or bars from files, sockets and watched folders,
and keeps open, high, low, close and volume for each symbol and interval. Ticks
may come in any order. Any SQLite client can read the views *bars*, *daily*,
*sources* and *rejects*, also while the daemon runs.

What has been acknowledged survives a kill and a power loss. Files and named
streams count exactly once.

# COMMANDS

@COMMANDS@

# OPTIONS

An option has the same name as a flag and as a key of *candled.ini*(5). A flag
overrides the file.

@OPTIONS@

# SIGNALS

*SIGHUP*
	The daemon reads its settings again, and keeps the old ones if the new are
	bad.

*SIGTERM*, *SIGINT*
	The daemon takes no new clients, gives plain connections 5 seconds to
	finish, commits, and exits.

# EXIT STATUS

*0*
	Done.

*1*
	Failed, or the input was refused.

*2*
	An option is malformed or unknown.

*3*
	Done, but lines were rejected.

# FILES

_/etc/candled/candled.ini_
	The settings of the packaged service. A command reads them only if
	*--config* names them.

_/var/lib/candled/candled.db_
	The service's database, which members of the group *candled* may read. The
	files beside it that end in -wal and -shm are parts of it.

_/usr/share/doc/candled/_
	The full manual. Start with operations.md.

# SEE ALSO

*candled.ini*(5), *sqlite3*(1)
