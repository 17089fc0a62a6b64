from ..data.dataset import Ids, Offsets
from .names import Names

def number_kmers(text: bytes, k: int, names: Names) -> tuple[Offsets, Ids]: ...
