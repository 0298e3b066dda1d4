"""Vectors, as tuples of three lanes, and matrices, as tuples of three rows."""

from hybridneat.plugins.kernels.compiled import inlined
from hybridneat.plugins.kernels.lanes import Lanes, load, spread, store
from hybridneat.plugins.kernels.wiring import Floats

type Vector = tuple[Lanes, Lanes, Lanes]
type Matrix = tuple[Vector, Vector, Vector]


@inlined
def vector(numbers: tuple[float, float, float]) -> Vector:
    return spread(numbers[0]), spread(numbers[1]), spread(numbers[2])


@inlined
def read(state: Floats, row: int) -> Vector:
    return load(state, row), load(state, row + 1), load(state, row + 2)


@inlined
def write(state: Floats, row: int, value: Vector) -> None:
    store(state, row, value[0])
    store(state, row + 1, value[1])
    store(state, row + 2, value[2])


@inlined
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def scaled(a: Vector, factor: Lanes) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def along(start: Vector, direction: Vector, amount: Lanes) -> Vector:
    """Return start + direction * amount."""
    return add(start, scaled(direction, amount))


@inlined
def dot(a: Vector, b: Vector) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def times(matrix: Matrix, a: Vector) -> Vector:
    return dot(matrix[0], a), dot(matrix[1], a), dot(matrix[2], a)


@inlined
def transposed_times(matrix: Matrix, a: Vector) -> Vector:
    return along(along(scaled(matrix[0], a[0]), matrix[1], a[1]), matrix[2], a[2])


@inlined
def inverse_of_symmetric(matrix: Matrix) -> Matrix:
    first = cross(matrix[1], matrix[2])
    factor = 1 / dot(matrix[0], first)
    second, third = cross(matrix[2], matrix[0]), cross(matrix[0], matrix[1])
    return scaled(first, factor), scaled(second, factor), scaled(third, factor)


@inlined
def with_point_mass(inertia: Matrix, place: Vector, mass: float) -> Matrix:
    """Add the inertia about the origin of a mass at `place`."""
    x, y, z = place
    xx, yy, zz = mass * x * x, mass * y * y, mass * z * z
    xy, xz, yz = -mass * x * y, -mass * x * z, -mass * y * z
    return (
        add(inertia[0], (yy + zz, xy, xz)),
        add(inertia[1], (xy, xx + zz, yz)),
        add(inertia[2], (xz, yz, xx + yy)),
    )


@inlined
def rotation(state: Floats, row: int) -> Matrix:
    """Return the matrix of the unit quaternion (x, y, z, w) that starts at `row`."""
    (x, y, z), w = read(state, row), load(state, row + 3)
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        (2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    )


@inlined
def diagonal(numbers: tuple[float, float, float]) -> Matrix:
    x, y, z = numbers
    return vector((x, 0.0, 0.0)), vector((0.0, y, 0.0)), vector((0.0, 0.0, z))
