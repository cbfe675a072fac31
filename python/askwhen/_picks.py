"""The result type of pool-based batch selection."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._rows import TableAdapter
from ._tables import ArrowFrame


class Picks:
    """The picked rows in descending order of value. Iteration yields `(row index, ticket)` pairs."""

    def __init__(
        self,
        pool: TableAdapter,
        rows: list[int],
        tickets: list[int],
        ticket_texts: list[str],
        ticket_column: str,
        labels: list[str],
    ) -> None:
        #: The 0-based indices of the rows in the pool.
        self.rows = np.array(rows, np.intp)
        #: The tickets to pass to `Learner.answer`.
        self.tickets = tickets
        #: The picked rows. A frame also has a `ticket` column and empty label columns, for `Learner.teach`.
        self.table: Any
        generated_columns: dict[str, Any] = {ticket_column: ticket_texts} | {
            name: [None] * len(rows) for name in labels
        }
        if hasattr(pool.table, "iloc"):
            self.table = pool.table.iloc[rows].assign(**generated_columns)
        elif isinstance(pool.table, ArrowFrame):
            self.table = pool.table.take_rows(rows, generated_columns)
        elif pool.columns:
            self.table = pool.table[rows].with_columns(type(pool.table)(generated_columns))
        else:
            self.table = (
                pool.table[rows]
                if isinstance(pool.table, np.ndarray)
                else [pool.table[row_index] for row_index in rows]
            )

    def __len__(self) -> int:
        return len(self.tickets)

    def __iter__(self) -> Any:
        return zip(self.rows.tolist(), self.tickets, strict=True)

    def __repr__(self) -> str:
        return f"Picks(rows={self.rows.tolist()}, tickets={self.tickets})"
