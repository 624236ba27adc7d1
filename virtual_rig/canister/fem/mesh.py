"""Shell meshes that are their own mirror image in x and in y."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.spatial import Delaunay, KDTree

from virtual_rig.canister.design import RIM_CLEARANCE, Design

MIRRORS = np.array([(1, 1), (-1, 1), (1, -1), (-1, -1)])
GROWTH = 1.3
"""Each layer of wall elements is this much taller than the one below, up to the tallest."""

Facets = tuple[np.ndarray, float]
"""Corners in metres, shaped (element, 3 or 4, 3), and their thickness in metres."""


@dataclass(frozen=True)
class ShellMesh:
    """Nodes, shaped (node, 3), and groups of elements as (corner nodes, thickness in metres)."""

    nodes_m: np.ndarray
    groups: list[tuple[np.ndarray, float]]

    @classmethod
    def weld(cls, parts: list[Facets]) -> "ShellMesh":
        """Join facets wherever their corners meet."""
        corners = np.vstack([facets.reshape(-1, 3) for facets, _ in parts])
        tree = KDTree(corners)
        twins = np.array([min(near) for near in tree.query_ball_point(corners, 1e-7)])
        kept, numbers = np.unique(twins, return_inverse=True)
        ends = np.cumsum([facets.size // 3 for facets, _ in parts])
        groups = [
            (nodes.reshape(facets.shape[:2]), thickness_m)
            for nodes, (facets, thickness_m) in zip(np.split(numbers, ends), parts, strict=False)
        ]
        return cls(corners[kept], groups)

    def nodes_at(self, points_m: np.ndarray) -> np.ndarray:
        """Return the nearest node to each point."""
        return KDTree(self.nodes_m).query(points_m)[1]


def host_mesh(design: Design) -> ShellMesh:
    """Mesh the mid-surfaces of the plate (at z = 0), the shell, the lid and the basket."""
    shell, basket = design.shell, design.basket
    radius_m, element_m = shell.mid_radius_mm / 1e3, design.element_mm / 1e3
    shell_levels = _levels_m(shell.height_mm / 1e3, element_m, design.mesh.layer_mm / 1e3)
    basket_levels = _levels_m(basket.height_mm / 1e3, element_m, design.mesh.layer_mm / 1e3)
    inner, outer = _basket_walls(design)
    return ShellMesh.weld(
        [
            *disc(radius_m, element_m, 0, shell.plate_mm / 1e3),
            *disc(radius_m, element_m, shell.height_mm / 1e3, shell.lid_mm / 1e3),
            cylinder(radius_m, element_m, shell_levels, shell.wall_mm / 1e3),
            (extrude(inner, basket_levels), basket.inner_wall_mm / 1e3),
            (extrude(outer, basket_levels), basket.outer_wall_mm / 1e3),
        ]
    )


def disc(radius_m: float, element_m: float, z_m: float, thickness_m: float) -> list[Facets]:
    """Return a square grid about the centre, and the triangles that join it to the rim."""
    steps = np.arange(radius_m // element_m + 1)
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)

    def is_clear(index: np.ndarray) -> np.ndarray:
        return np.hypot(*index.T) <= radius_m / element_m - RIM_CLEARANCE

    squares = grid[is_clear(grid + 1), None] + np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    points = np.vstack([grid[is_clear(grid)] * element_m, _quarter_rim(radius_m, element_m)])
    triangles = points[Delaunay(points).simplices]
    triangles = triangles[~is_clear(triangles.mean(axis=1) // element_m + 1)]
    return [
        (np.insert(_mirrored(facets), 2, z_m, axis=2), thickness_m)
        for facets in (squares * element_m, triangles)
    ]


def cylinder(radius_m: float, element_m: float, levels_m: np.ndarray, thickness_m: float) -> Facets:
    rim = _quarter_rim(radius_m, element_m)
    return extrude(_mirrored(np.stack([rim[:-1], rim[1:]], axis=1)), levels_m), thickness_m


def _quarter_rim(radius_m: float, element_m: float) -> np.ndarray:
    angle = np.linspace(0, np.pi / 2, 2 * round(np.pi / 4 * radius_m / element_m) + 1)
    return radius_m * np.column_stack([np.cos(angle), np.sin(angle)])


def _mirrored(facets: np.ndarray) -> np.ndarray:
    return np.vstack([facets * mirror for mirror in MIRRORS])


def extrude(segments: np.ndarray, levels_m: np.ndarray) -> np.ndarray:
    """Raise (segment, 2, 2) lines on the plate into walls of quadrilaterals."""
    facets = np.empty((len(segments), len(levels_m) - 1, 4, 3))
    facets[..., :2] = segments[:, None, [0, 1, 1, 0]]
    facets[..., 2] = np.column_stack([levels_m[:-1], levels_m[:-1], levels_m[1:], levels_m[1:]])
    return facets.reshape(-1, 4, 3)


def _levels_m(height_m: float, first_m: float, tallest_m: float) -> np.ndarray:
    """Start with square elements, since the walls bend most where they meet the plate."""
    levels = [0.0]
    while levels[-1] < height_m:
        levels.append(levels[-1] + min(first_m * GROWTH ** (len(levels) - 1), tallest_m))
    return np.array(levels) * height_m / levels[-1]


def _basket_walls(design: Design) -> tuple[np.ndarray, np.ndarray]:
    """Return the footprints of the walls that two cells share, and of the others."""
    element_m, half = design.element_mm / 1e3, design.mesh.divisions // 2
    cells_beside: Counter[tuple[tuple[int, int], tuple[int, int]]] = Counter()
    for x_m, y_m in design.layout.cells.values():
        i, j = round(x_m / element_m), round(y_m / element_m)
        for along in range(-half, half):
            for side in (-half, half):
                cells_beside[(i + along, j + side), (i + along + 1, j + side)] += 1
                cells_beside[(i + side, j + along), (i + side, j + along + 1)] += 1
    segments = np.array(list(cells_beside)) * element_m
    is_shared = np.array(list(cells_beside.values())) == 2
    return segments[is_shared], segments[~is_shared]
