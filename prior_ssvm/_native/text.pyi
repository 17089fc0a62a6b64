class LineError(ValueError):
    line: int
    cause: str

def survey(block: bytes) -> tuple[int, bool]: ...
