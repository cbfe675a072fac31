"""Linear constraints as arrays, and their serialization to an LP file for askwhen."""

from dataclasses import dataclass

import numpy as np

from bench.harness import Array


@dataclass(frozen=True)
class LinearProgram:
    """The constraints 0 <= x <= 1 and matrix · x <= upper_bounds. The first equality_count rows are equalities."""

    matrix: Array
    upper_bounds: Array
    equality_count: int = 0
    is_binary: bool = False

    @property
    def lower_bounds(self) -> Array:
        return np.where(np.arange(len(self.upper_bounds)) < self.equality_count, self.upper_bounds, -np.inf)

    def make_task_files(self) -> dict[str, str]:
        variable_names = [f"y_{column}" for column in range(self.matrix.shape[1])]
        lines = ["Minimize", *(f" + 0 {name}" for name in variable_names), "Subject To"]
        for index, (row, upper_bound) in enumerate(zip(self.matrix, self.upper_bounds, strict=True)):
            lines += [f" row_{index}:", *(f"  {row[j]:+.17g} {variable_names[j]}" for j in np.flatnonzero(row))]
            lines.append(f"  {'=' if index < self.equality_count else '<='} {upper_bound:.17g}")
        lines += (
            ["Binary", *variable_names]
            if self.is_binary
            else ["Bounds", *(f" 0 <= {name} <= 1" for name in variable_names)]
        )
        task = '[problem]\nkind = "linear-program"\nfile = "program.lp"\n'
        return {"task.toml": task, "program.lp": "\n".join([*lines, "End\n"])}
