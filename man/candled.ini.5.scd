candled.ini(5)

# NAME

candled.ini - settings for candled

# DESCRIPTION

The file that *--config* names has lines of _key_ = _value_. A key has the name
of its flag in *candled*(1), and a flag overrides it. A line that begins with ;
or # is a comment. Relative paths of files and folders start at the file's
folder.

*candled serve --config* _FILE_ *--check* judges a file. SIGHUP, or *systemctl
reload candled*, puts it in force.

# GENERAL KEYS

These come before any section.

@GENERAL_KEYS@

# [source NAME]

A source gives its listeners and folders their own access and input options. It
takes what it does not set from the general keys. A socket from systemd belongs
to the source that its *FileDescriptorName=* names.

@SOURCE_KEYS@

# [market NAME]

A market says what a trading day is. A symbol belongs to the first section with
a glob that matches it.

@MARKET_KEYS@

# EXAMPLE

```
db = /var/lib/candled/candled.db
retain = 1m:90d

[source kraken]
listen = 127.0.0.1:7412
prefix = kraken:

[source binance]
watch = /srv/ticks/binance
preset = binance-aggtrades

[market us-equities]
symbols = AAPL, MSFT
zone = America/New_York
hours = 09:30-16:00
weekdays = mon-fri
```

# SEE ALSO

*candled*(1), *systemd.socket*(5)
