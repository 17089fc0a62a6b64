from ..data.dataset import Flags, Ids, Offsets, Reals

CONTINUES: int
STAYS_OPEN: int
INHERITS: int

def bounds_of(opens: Flags) -> Offsets: ...
def find_entities(
    tags: Ids, bounds: Offsets, type_of: Ids, roles: Ids
) -> tuple[Offsets, Offsets, Ids]: ...
def least_margins(
    margins: Reals, firsts: Offsets, lasts: Offsets, bounds: Offsets | None = None
) -> Reals: ...
def predictors_of(unit: float, own: Reals, wider: Reals) -> Reals: ...
def rounded_confidences(
    x: Reals, intercept: float, margin: float, context: float, offsets: list[float], types: Ids
) -> Reals: ...
