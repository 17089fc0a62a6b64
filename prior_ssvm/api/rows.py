"""Gives each row of a DataFrame, or each record, its own answer."""

from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Offsets


class Rows(NamedTuple):
    """Where the tokens came from. A row holds one token or example, or else a text."""

    n_rows: int
    of_tokens: Offsets  # the row of each, from 0
    are_texts: bool

    def nesting(self, bounds: Offsets) -> list[int]:
        """Return the lengths of the lists of answers: a text's, or else a sentence's rows."""
        if self.are_texts:
            return np.bincount(self.of_tokens, minlength=self.n_rows).tolist()
        starts = self.of_tokens[bounds[1:-1]]  # an empty row goes with the sentence before it
        return np.diff([0, *starts, self.n_rows]).tolist()

    def filled(self, by_token: list[Any], filler: Any = None) -> list[Any]:
        """Return the answers with a filler for each row that holds no token."""
        if self.are_texts:
            return by_token
        by_row = [filler] * self.n_rows
        for row, answer in zip(self.of_tokens.tolist(), by_token, strict=True):
            by_row[row] = answer
        return by_row

    def filled_matrix(self, by_token: np.ndarray) -> np.ndarray:
        """Return the matrix with NaN in each row that holds no token."""
        if self.are_texts or len(by_token) == self.n_rows:
            return by_token
        by_row = np.full((self.n_rows, by_token.shape[1]), np.nan)
        by_row[self.of_tokens] = by_token
        return by_row

    def unfilled(self, by_row: list[Any]) -> list[Any]:
        """Undo filled()."""
        if self.are_texts or len(by_row) != self.n_rows:
            return by_row
        return [by_row[row] for row in self.of_tokens.tolist()]
