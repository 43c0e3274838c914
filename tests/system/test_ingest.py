"""Files become the bars that the contract describes."""


def test_ticks_in_any_order_make_one_bar(candled):
    candled.ingest("time,price,size\n1736173802,12,0.2\n1736173801,10,0.1\n1736173803,11,0.3\n")
    assert candled.bars("open, high, low, close, volume", "1d") == [(10, 12, 10, 11, 0.6)]
