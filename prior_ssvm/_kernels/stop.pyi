class Stop:
    requested: bool
