"""Remember how a constructor computes a table on the meta device, and compute it if the pass needs its values.

Only so many tensors can be real during construction, and a model may build one large mask for each of its blocks.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from numbers import Number
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch

from dumpgraph.frontends.pytorch.pytree import map_leaves
from dumpgraph.frontends.pytorch.settings import create_constant
from dumpgraph.ir.operands import Constant, compute_digest

MAX_RECIPE_ELEMENTS = 1 << 26
"""Bounds the time and the memory that all steps of one table take."""
MAX_RECIPE_STEPS = 64
MAX_EVALUATED_ELEMENTS = 1 << 30
"""Bounds the time for all distinct tables of one pass."""
_MAX_COPIED_ELEMENTS = 1 << 16
_LITERAL_TYPES = (Number, type, type(...), torch.Size, torch.dtype, torch.device, torch.layout, torch.memory_format)


class _Geometry(NamedTuple):
    """Where a tensor lies in its storage."""

    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    def select_view(self, storage_bytes: torch.Tensor) -> torch.Tensor:
        return storage_bytes.view(self.dtype).as_strided(self.shape, self.strides, self.offset)


@dataclass(slots=True)
class _Operand:
    """A view of what a recipe computes, or a copy of a real tensor. Its `repr` identifies its values."""

    key: object
    geometry: _Geometry
    source: _Recipe | torch.Tensor = field(repr=False)


@dataclass(slots=True, eq=False)
class _Recipe:
    """The call that last wrote to a storage."""

    key: str
    """Equal for recipes with equal steps."""
    call: Callable[..., Any]
    arguments: Any
    """`(args, kwargs)`, with an `_Operand` for each tensor."""
    default_dtype: torch.dtype
    geometry: _Geometry
    """Of the result."""
    byte_count: int
    previous: _Recipe | None
    """The storage before the call, if the call writes in place."""
    step_count: int
    element_count: int


_recipes: WeakKeyDictionary[torch.UntypedStorage, _Recipe] = WeakKeyDictionary()


def record_recipe(
    function: Callable[..., Any], call: Callable[..., Any], arguments: Any, result: torch.Tensor, *, is_write: bool
) -> None:
    """Record that `function`, which `call` runs on the CPU, gives the meta tensor `result` or writes to it.

    If an argument is unknown or a limit is exceeded, the storage of `result` has no recipe afterwards.
    """
    previous = _find_recipe(result)
    if not _is_strided_meta(result) or is_write != (previous is not None):
        return  # a view shares the recipe of its storage, and a write leaves unknown values unknown
    storage = result.untyped_storage()
    operands: list[_Operand] = []

    def convert_leaf(leaf: object) -> object:
        if isinstance(leaf, _LITERAL_TYPES):
            return leaf
        operands.append(_create_operand(leaf))
        return operands[-1]

    with suppress(LookupError):
        template = map_leaves(convert_leaf, arguments)
        sources = [operand.source for operand in operands if isinstance(operand.source, _Recipe)]
        step_count = 1 + sum(source.step_count for source in sources)
        element_count = storage.nbytes() // result.itemsize + sum(source.element_count for source in sources)
        if step_count <= MAX_RECIPE_STEPS and element_count <= MAX_RECIPE_ELEMENTS:
            geometry = _get_geometry(result)
            _recipes[storage] = _Recipe(
                key=compute_digest(repr((function, template, geometry, torch.get_default_dtype())).encode()),
                call=call,
                arguments=template,
                default_dtype=torch.get_default_dtype(),
                geometry=geometry,
                byte_count=storage.nbytes(),
                previous=previous,
                step_count=step_count,
                element_count=element_count,
            )
            return
    _recipes.pop(storage, None)


def is_deferred(tensor: torch.Tensor) -> bool:
    """Return whether `tensor` is on the meta device and has a recipe."""
    return _find_recipe(tensor) is not None


def compute_deferred_tensor(tensor: torch.Tensor) -> torch.Tensor | None:
    """Return the values of `tensor`, or None unless it has a recipe that is free of random numbers."""
    recipe = _find_recipe(tensor)
    if recipe is None:
        return None
    random_state = torch.get_rng_state()
    with ExitStack() as stack, suppress(Exception):  # a CPU kernel may reject what its meta kernel accepts
        stack.callback(torch.set_rng_state, random_state)
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        stack.enter_context(torch.autocast("cpu", enabled=False))
        values = _get_geometry(tensor).select_view(_evaluate_recipe(recipe))
        return values if torch.equal(random_state, torch.get_rng_state()) else None
    return None


class DeferredConstants:
    """Computes the constant of each distinct deferred tensor once, and keeps none of their elements."""

    def __init__(self) -> None:
        self._constants: dict[object, Constant] = {}
        self._element_count = 0

    def get_constant(self, tensor: torch.Tensor) -> Constant | None:
        """Return the constant for `tensor`, or None if it has no recipe or the time limit is reached."""
        recipe = _find_recipe(tensor)
        if recipe is None:
            return None
        key = recipe.key, _get_geometry(tensor)
        if key not in self._constants and self._element_count < MAX_EVALUATED_ELEMENTS:
            self._element_count += recipe.element_count
            values = compute_deferred_tensor(tensor) if tensor.numel() <= recipe.element_count else None
            self._constants[key] = create_constant(tensor if values is None else values)
        return self._constants.get(key)


def _is_strided_meta(tensor: torch.Tensor) -> bool:
    """A subclass or a wrapper of `torch.vmap` may have no storage."""
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and torch.func.debug_unwrap(tensor) is tensor
    return is_plain and tensor.is_meta and tensor.layout is torch.strided and not tensor.is_nested


def _find_recipe(tensor: torch.Tensor) -> _Recipe | None:
    return _recipes.get(tensor.untyped_storage()) if _recipes and _is_strided_meta(tensor) else None


def _get_geometry(tensor: torch.Tensor) -> _Geometry:
    return _Geometry(tensor.dtype, tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset()))


def _create_operand(leaf: object) -> _Operand:
    if isinstance(leaf, torch.Tensor) and not leaf.is_conj() and not leaf.is_neg():
        if recipe := _find_recipe(leaf):
            return _Operand(recipe.key, _get_geometry(leaf), recipe)
        if leaf.is_cpu and leaf.layout is torch.strided and leaf.numel() <= _MAX_COPIED_ELEMENTS:
            return _Operand(create_constant(leaf), _get_geometry(leaf), leaf.detach().clone())
    raise LookupError(f"the values of this {type(leaf).__name__} are unknown")


def _evaluate_recipe(recipe: _Recipe) -> torch.Tensor:
    """Return the bytes of the storage."""
    if recipe.previous:
        storage_bytes = _evaluate_recipe(recipe.previous)
    else:
        storage_bytes = torch.zeros(recipe.byte_count, dtype=torch.uint8, device="cpu")

    def evaluate_leaf(leaf: object) -> object:
        if not isinstance(leaf, _Operand):
            return leaf
        if isinstance(leaf.source, torch.Tensor):
            return leaf.source
        is_target = leaf.source is recipe.previous
        return leaf.geometry.select_view(storage_bytes if is_target else _evaluate_recipe(leaf.source))

    arguments = map_leaves(evaluate_leaf, recipe.arguments)
    torch.set_default_dtype(recipe.default_dtype)
    result = recipe.call(arguments)
    if recipe.previous is None:  # a meta kernel and a CPU kernel may choose different strides
        recipe.geometry.select_view(storage_bytes).copy_(result)
    return storage_bytes
