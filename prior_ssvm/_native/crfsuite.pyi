from ..data.dataset import Flags, Ids, Offsets, Reals
from .names import Names

def parse(
    text: bytes, features: Names, grow: bool, label_names: Names
) -> tuple[Offsets, Ids, Reals, Ids, Offsets, Flags, Reals]: ...
