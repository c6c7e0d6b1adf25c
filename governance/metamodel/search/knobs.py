"""Settings of the search."""

K = dict(
    picks=12,
    pairs=4,
    swaps=10,
    trials=3,
    steps=4,
    rows=6000,
    work=1.0,
    over=0.15,
    under=0.1,
    wraps=10,
    c0=0.5,
    lazy=0.7,
    log=0,
    price=0.8,
    off="",
    depth=3,
    factors=3,
)
