"""Stiffness and mass matrices from Matrix Market, Abaqus and Nastran DMIG files."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.io
from scipy import sparse

from virtual_rig.canister.exchange import nastran
from virtual_rig.canister.exchange.contents import read_lines, reading
from virtual_rig.canister.exchange.tables import read_table
from virtual_rig.errors import InputError

MAX_DOFS = 1_000_000
ASYMMETRY = 1e-6
"""The greatest difference of an entry from its mirror image, against the diagonal beside them."""


@dataclass(frozen=True)
class Matrix:
    values: sparse.csr_array
    dofs: np.ndarray | None = None
    """(row, 2): each row's node and axis, from 1 to 6, where the format has them."""


def read_pair(stiffness_file: Path, mass_file: Path) -> tuple[Matrix, Matrix]:
    """Return K and M on the same rows. A DMIG matrix may be named, as in ``model.pch#KAAX``."""
    stiffness, mass = _read_matrix(stiffness_file, "K"), _read_matrix(mass_file, "M")
    rows, mass_rows = stiffness.values.shape[0], mass.values.shape[0]
    if stiffness.dofs is None or mass.dofs is None:
        if rows != mass_rows:
            raise InputError(
                f"the matrices do not match in size: {stiffness_file} is {rows} x {rows} and "
                f"{mass_file} is {mass_rows} x {mass_rows}; export both from the same model"
            )
        return stiffness, mass
    row_of = {dof: row for row, dof in enumerate(map(tuple, stiffness.dofs.tolist()))}
    for node, axis in mass.dofs.tolist():
        if (node, axis) not in row_of:
            raise InputError(
                f"the matrices do not match in size: {mass_file} has node {node}, axis {axis}, "
                f"which {stiffness_file} lacks; export both from the same model"
            )
    places = np.array([row_of[dof] for dof in map(tuple, mass.dofs.tolist())])
    entries = mass.values.tocoo()
    spread = sparse.csr_array(
        (entries.data, (places[entries.row], places[entries.col])), (rows, rows)
    )
    return stiffness, Matrix(spread, stiffness.dofs)


def read_node_order(path: Path) -> np.ndarray:
    """Read node numbers in the order of a matrix's rows, such as ANSYS's mapping vector."""
    with reading(path):
        lines = read_lines(path)
        order = _matrix_market(lines).toarray() if _is_matrix_market(lines) else read_table(lines)
        if min(order.shape) != 1 or len(np.unique(order)) != order.size:
            raise InputError("it should list each node's number once, one to a line")
        return order.ravel().astype(int)


def _read_matrix(source: Path, initial: str) -> Matrix:
    path, name = source, None
    if "#" in source.name and not source.exists():
        file_name, _, name = source.name.rpartition("#")
        path = source.with_name(file_name or source.name)
    with reading(path):
        lines = read_lines(path)
        if _is_matrix_market(lines):
            return _symmetric(Matrix(sparse.csr_array(_matrix_market(lines))))
        if nastran.has_cards(lines, "DMIG"):
            return _symmetric(_from_entries(*nastran.read_dmig(lines, name, initial)))
        return _symmetric(_from_entries(read_table(lines), may_be_half=True))


def _is_matrix_market(lines: list[str]) -> bool:
    return next(filter(str.strip, lines), "").lower().startswith("%%matrixmarket")


def _matrix_market(lines: list[str]) -> sparse.coo_array:
    text = "\n".join(filter(str.strip, lines)) + "\n"
    try:
        rows, columns, entries, _, kind, _ = scipy.io.mminfo(io.StringIO(text))
        if max(rows, columns) > MAX_DOFS:
            raise InputError(f"it has over the limit of {MAX_DOFS:,} rows")
        if kind not in ("real", "double", "integer"):
            raise InputError(f"its values are of the kind {kind!r}; give a real matrix")
        if entries > len(text):
            raise InputError(f"it is cut short: its header promises {entries:,} values")
        if any("," in line for line in lines if not line.startswith("%")):
            raise InputError("it has commas, which Matrix Market does not allow")
        return sparse.coo_array(scipy.io.mmread(io.StringIO(text)), dtype=float)
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"it is no valid Matrix Market file: {error}") from None


def _from_entries(table: np.ndarray, may_be_half: bool) -> Matrix:
    """Build from rows of (row, column, value), or of (node, axis, node, axis, value)."""
    places = table[:, :-1]
    if table.shape[1] not in (3, 5) or not len(table) or np.any(places != places.round()):
        raise InputError(
            "it is no matrix; give Matrix Market, Nastran DMIG, or Abaqus lines of 'row, column, "
            "value' or 'node, axis, node, axis, value'"
        )
    dofs = None
    if table.shape[1] == 5:
        dofs, index = np.unique(places.reshape(-1, 2).astype(int), axis=0, return_inverse=True)
    elif places.min() >= 1 and places.max() <= MAX_DOFS:
        index = places.astype(int) - 1
    else:
        raise InputError(f"its rows and columns must be numbered from 1 up to {MAX_DOFS:,}")
    rows, columns = index.reshape(-1, 2).T
    shape = (index.max() + 1,) * 2
    values = sparse.csr_array((table[:, -1], (rows, columns)), shape)
    if values.nnz < len(table):
        raise InputError(
            "it gives an entry twice; export the assembled matrix, and keep the first line of a "
            "Matrix Market file"
        )
    given = sparse.csr_array((rows != columns, (rows, columns)), shape)
    if may_be_half and not given.multiply(given.T).count_nonzero():
        values = values + values.T - sparse.diags_array(values.diagonal())
    return Matrix(sparse.csr_array(values), dofs)


def _symmetric(matrix: Matrix) -> Matrix:
    values = matrix.values

    def label(row: int) -> str:
        return str(row + 1) if matrix.dofs is None else "node {} axis {}".format(*matrix.dofs[row])

    if values.shape[0] != values.shape[1] or not values.shape[0]:
        raise InputError(
            "it is {} x {}; a stiffness or mass matrix is square".format(*values.shape)
        )
    if not np.isfinite(values.data).all():
        raise InputError("it holds a value that is not a finite number")
    diagonal = values.diagonal()
    if diagonal.min() < -1e-12 * diagonal.max():
        raise InputError(f"its diagonal is negative at {label(int(diagonal.argmin()))}")
    skew = sparse.coo_array(values - values.T)
    scale = np.sqrt(abs(diagonal[skew.row] * diagonal[skew.col]))
    if (wrong := np.flatnonzero(abs(skew.data) > ASYMMETRY * scale)).size:
        row, column = skew.row[wrong[0]], skew.col[wrong[0]]
        raise InputError(
            f"it is not symmetric: ({label(row)}, {label(column)}) is {values[row, column]:.8g} "
            f"but ({label(column)}, {label(row)}) is {values[column, row]:.8g}"
        )
    return Matrix((values + values.T) / 2, matrix.dofs)
