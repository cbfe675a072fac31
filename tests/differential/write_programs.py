"""Usage: write_programs.py DIRECTORY COUNT. Writes seeded random programs as LP and MPS with each modelling library.

Each library also solves its own model. DIRECTORY/programs.jsonl lists the programs, their files and those optima.
"""

from __future__ import annotations

import json
import math
import random
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import gurobipy
import pulp
import pyomo.environ as pyomo
from docplex.mp.model import Model as DocplexModel
from ortools.linear_solver import pywraplp

# The first number in a name is the index, which survives each library's replacement of special characters.
NAME_PATTERNS = ["x{}", "x[{}]", "flow[{},a]", "inflow_{}", "nancy{}", "e{}", "x({})", "end{}", "long_name.part_{}"]


@dataclass
class Variable:
    name: str
    kind: str  # "continuous", "integer" or "binary"
    lower: float
    upper: float
    cost: float


@dataclass
class Constraint:
    name: str
    terms: list[tuple[int, float]]
    lower: float
    upper: float


@dataclass
class Program:
    is_maximization: bool
    constant: float
    variables: list[Variable]
    constraints: list[Constraint]


def draw_coefficient(generator: random.Random) -> float:
    return generator.choice([-1, 1]) * generator.choice([1, generator.randint(2, 9), generator.randint(1, 999) / 100])


def draw_program(seed: int) -> Program:
    """Returns a bounded program whose constraints are placed around a feasible point. Variable 0 has a cost of 0."""
    generator = random.Random(seed)
    pattern = generator.choice(NAME_PATTERNS)
    program = Program(generator.random() < 0.5, generator.choice([0, 0, 2.5, -7]), [], [])
    point = []

    def add_constraint(terms: list[tuple[int, float]], lower: float, upper: float) -> None:
        name = generator.choice(["c{}", "limit[{}]", "inflow{}", "bounds_{}"]).format(len(program.constraints))
        program.constraints.append(Constraint(name, terms, round(lower, 2), round(upper, 2)))

    for index in range(generator.choice([3, 4, 6, 9, 30])):
        kind = generator.choice(["continuous", "continuous", "integer", "binary"])
        value = generator.randint(0, 1) if kind == "binary" else generator.randint(-6, 6)
        lower = generator.choice([-math.inf, value - 2, value, min(0, value)])
        upper = generator.choice([math.inf, value + 3, value, max(0, value)])
        if kind == "binary":
            lower, upper = generator.choice([(0, 1), (0, 1), (0, 1), (value, value)])
        cost = draw_coefficient(generator) if index > 0 and generator.random() < 0.85 else 0
        program.variables.append(Variable(pattern.format(index), kind, lower, upper, cost))
        point.append(value)
        if math.isinf(lower):
            add_constraint([(index, 1)], value - 9, math.inf)
        if math.isinf(upper) or index == 0:
            add_constraint([(index, 1)], -math.inf, value + 9)
    for _ in range(generator.randint(1, 6)):
        indices = generator.sample(range(len(point)), generator.randint(2, len(point)))
        terms = [(index, draw_coefficient(generator)) for index in indices]
        activity = sum(coefficient * point[index] for index, coefficient in terms)
        slacks = [(math.inf, 2), (1.5, math.inf), (3, 4.25), (abs(activity), 1)] + [(0, 0)] * (len(point) < 9)
        lower_slack, upper_slack = generator.choice(slacks)
        add_constraint(terms, activity - lower_slack, activity + upper_slack)
    return program


def get_finite(bound: float) -> float | None:
    return None if math.isinf(bound) else bound


def sum_terms(constraint: Constraint, variables: Any) -> Any:
    return sum(coefficient * variables[index] for index, coefficient in constraint.terms)


def make_objective(program: Program, variables: Any) -> Any:
    return sum(variable.cost * variables[index] for index, variable in enumerate(program.variables)) + program.constant


def add_constraints(
    program: Program, variables: Any, add_row: Callable[..., Any], add_range: Callable[..., Any] | None = None
) -> None:
    for constraint in program.constraints:
        expression, lower, upper = sum_terms(constraint, variables), constraint.lower, constraint.upper
        if lower == upper:
            add_row(expression == lower, constraint.name)
        elif add_range and math.isfinite(upper - lower):
            add_range(expression, lower, upper, constraint.name)
        else:
            if math.isfinite(lower):
                add_row(expression >= lower, constraint.name + "_lower")
            if math.isfinite(upper):
                add_row(expression <= upper, constraint.name)


def write_with_pulp(program: Program, stem: str) -> float:
    model = pulp.LpProblem("plan", pulp.LpMaximize if program.is_maximization else pulp.LpMinimize)
    variables = [
        model.add_variable(
            v.name, get_finite(v.lower), get_finite(v.upper), "Continuous" if v.kind == "continuous" else "Integer"
        )
        for v in program.variables
    ]
    model += make_objective(program, variables)
    add_constraints(program, variables, model.addConstraint)
    model.writeLP(stem + ".lp")
    model.writeMPS(stem + ".mps")
    # The preprocessor of the bundled CBC cuts off the optimum of some of these programs.
    assert model.solve(pulp.PULP_CBC_CMD(msg=False, gapRel=0, options=["preprocess off"])) == pulp.LpStatusOptimal
    return program.constant + sum(v.cost * (x.value() or 0) for v, x in zip(program.variables, variables, strict=True))


def write_with_pyomo(program: Program, stem: str) -> float:
    model = pyomo.ConcreteModel()
    domains = {"continuous": pyomo.Reals, "integer": pyomo.Integers, "binary": pyomo.Binary}
    variables = [pyomo.Var(domain=domains[v.kind], bounds=(v.lower, v.upper)) for v in program.variables]
    for variable, component in zip(program.variables, variables, strict=True):
        model.add_component(variable.name, component)
    sense = pyomo.maximize if program.is_maximization else pyomo.minimize
    model.objective = pyomo.Objective(expr=make_objective(program, variables), sense=sense)
    for c in program.constraints:
        row = (get_finite(c.lower), sum_terms(c, variables), get_finite(c.upper))
        model.add_component("row_" + c.name, pyomo.Constraint(expr=row))
    for extension in (".lp", ".mps"):
        model.write(stem + extension, io_options={"symbolic_solver_labels": True})
    pyomo.SolverFactory("gurobi_direct").solve(model, options={"MIPGap": 0, "Threads": 1})
    return program.constant + sum(v.cost * (x.value or 0) for v, x in zip(program.variables, variables, strict=True))


def write_with_gurobipy(program: Program, stem: str) -> float:
    model = gurobipy.Model()
    model.Params.MIPGap, model.Params.Threads = 0, 1
    variables = [model.addVar(v.lower, v.upper, vtype=v.kind[0].upper(), name=v.name) for v in program.variables]
    model.setObjective(make_objective(program, variables), -1 if program.is_maximization else 1)
    add_constraints(program, variables, model.addConstr, model.addRange)
    model.update()
    model.getConstrs()[-1].Lazy = len(variables) % 2
    for extension in (".lp", ".mps", ".mps.gz"):
        model.write(stem + extension)
    model.optimize()
    return float(model.ObjVal)


def write_with_ortools(program: Program, stem: str) -> float:
    solver = pywraplp.Solver.CreateSolver("SCIP")
    variables = [solver.Var(v.lower, v.upper, v.kind != "continuous", v.name) for v in program.variables]
    (solver.Maximize if program.is_maximization else solver.Minimize)(make_objective(program, variables))
    for constraint in program.constraints:
        row = solver.RowConstraint(constraint.lower, constraint.upper, constraint.name)
        for index, coefficient in constraint.terms:
            row.SetCoefficient(variables[index], coefficient)
    Path(stem + ".lp").write_text(solver.ExportModelAsLpFormat(False))
    Path(stem + ".mps").write_text(solver.ExportModelAsMpsFormat(False, False))
    parameters = pywraplp.MPSolverParameters()
    parameters.SetDoubleParam(parameters.RELATIVE_MIP_GAP, 0)
    assert solver.Solve(parameters) == solver.OPTIMAL
    return float(solver.Objective().Value())


def write_with_docplex(program: Program, stem: str) -> float:
    model = DocplexModel("plan")
    model.parameters.mip.tolerances.mipgap, model.parameters.threads = 0, 1
    types = {"continuous": model.continuous_vartype, "integer": model.integer_vartype, "binary": model.binary_vartype}
    variables = [model.var(types[v.kind], max(v.lower, -1e20), min(v.upper, 1e20), v.name) for v in program.variables]
    model.set_objective("max" if program.is_maximization else "min", make_objective(program, variables))
    add_constraints(
        program, variables, model.add_constraint, lambda row, low, high, name: model.add_range(low, row, high, name)
    )
    model.export_as_lp(stem + ".lp")
    model.export_as_mps(stem + ".mps")
    return float(model.solve().objective_value)


WRITERS = [write_with_pulp, write_with_pyomo, write_with_gurobipy, write_with_ortools, write_with_docplex]

if __name__ == "__main__":
    directory = Path(sys.argv[1])
    directory.mkdir(parents=True, exist_ok=True)
    gurobipy.setParam("OutputFlag", 0)
    with (directory / "programs.jsonl").open("w") as index_file:
        for program_seed in range(int(sys.argv[2])):
            drawn_program = draw_program(program_seed)
            stems = {writer: f"{program_seed}_{writer.__name__.removeprefix('write_with_')}" for writer in WRITERS}
            optima = {stem: writer(drawn_program, str(directory / stem)) for writer, stem in stems.items()}
            print(json.dumps({**asdict(drawn_program), "optima": optima}), file=index_file, flush=True)
