"""Where Triton and Inductor launch kernels.

Every release of Triton launches through `CompiledKernel.run`. Inductor keeps that in the globals
of a launcher, or else has a static launcher that needs no `CompiledKernel`.
"""

import contextlib
import functools
import json
import pathlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ._launches import Kernel
from ._patches import Patches

Arguments = list[tuple[str, Any]]

_STAGES = ("source", "glir", "ttir", "ttgir", "llir", "ptx")
# The stream, the function, two kinds of metadata and two hooks stand after the grid.
_FIRST_ARGUMENT = 9
_INDUCTOR = "torch._inductor.runtime"


class Observer(Protocol):
    def launch(
        self,
        owner: Any,
        kernel: Callable[[], Kernel],
        grid: Sequence[int],
        arguments: Callable[[], Arguments],
    ) -> AbstractContextManager[None]:
        """Encloses a launch. `kernel` is the same for one `owner`. The functions may raise."""

    def trial(self) -> AbstractContextManager[None]:
        """Encloses the launches with which an autotuner times one configuration."""


def install(patches: Patches, observer: Observer) -> None:
    for module, change in (
        ("triton.compiler.compiler", _observe_compiled_kernels),
        ("triton.runtime.autotuner", _observe_autotuner),
        (f"{_INDUCTOR}.triton_heuristics", _observe_inductor),
        (f"{_INDUCTOR}.static_cuda_launcher", _observe_static_launcher),
        (f"{_INDUCTOR}.static_triton_launcher", _observe_static_launcher),
    ):
        patches.when_imported(module, functools.partial(change, patches, observer))


class _ObservedLauncher:
    def __init__(self, kernel: Any, launcher: Any, observer: Observer):
        def launch(*args: Any, **keywords: Any) -> Any:
            with observer.launch(
                kernel,
                lambda: _kernel_of(kernel),
                args[:3],
                lambda: _arguments_of(kernel.src, args[_FIRST_ARGUMENT:]),
            ):
                return launcher(*args, **keywords)

        self._launcher, self._launch = launcher, _untraced(launch)

    # As a property, a call starts no frame that Dynamo could trace.
    __call__ = property(lambda self: self._launch)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._launcher, name)


def _untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    """After a graph break, Dynamo would compile any function of ours that is given tensors."""
    disable = getattr(sys.modules.get("torch._dynamo"), "disable", None)
    return disable(function) if disable else function


def _observe_compiled_kernels(patches: Patches, observer: Observer, module: Any) -> None:
    # `run` is a property from Triton 3.5, and an attribute before.
    original = vars(module.CompiledKernel).get("run")

    def get(kernel: Any) -> _ObservedLauncher:
        launcher = original.__get__(kernel) if original else vars(kernel)["run"]
        return _ObservedLauncher(kernel, launcher, observer)

    def put(kernel: Any, launcher: Any) -> None:
        if original:
            original.__set__(kernel, launcher)
        else:
            vars(kernel)["run"] = launcher

    patches.replace(module.CompiledKernel, "run", property(get, put))


def _observe_autotuner(patches: Patches, observer: Observer, module: Any) -> None:
    original = module.Autotuner._bench

    def bench(*args: Any, **keywords: Any) -> Any:
        with observer.trial():
            return original(*args, **keywords)

    patches.replace(module.Autotuner, "_bench", _untraced(bench))


def _observe_inductor(patches: Patches, observer: Observer, module: Any) -> None:
    tuner_type = module.CachingAutotuner
    original_run, original_bench = tuner_type.run, tuner_type.bench

    def run(tuner: Any, /, *args: Any, **keywords: Any) -> Any:
        for launcher in tuner.launchers:
            _renew_runner(launcher)
        with _without_fast_path(tuner):
            return original_run(tuner, *args, **keywords)

    def bench(tuner: Any, launcher: Any, /, *args: Any, **keywords: Any) -> Any:
        _renew_runner(launcher)
        with observer.trial():
            return original_bench(tuner, launcher, *args, **keywords)

    patches.replace(tuner_type, "run", run)
    patches.replace(tuner_type, "bench", bench)


def _renew_runner(launcher: Any) -> None:
    """A launcher that was made before the capture holds a `run` that is not observed."""
    scope = getattr(launcher, "__globals__", {})
    kernel = scope.get("bin") or getattr(scope.get("runner"), "__self__", None)
    if "runner" in scope and hasattr(kernel, "run"):
        scope["runner"] = kernel.run  # type: ignore[union-attr]


@contextlib.contextmanager
def _without_fast_path(tuner: Any) -> Iterator[None]:
    """That path goes from the tuner straight to C++."""
    off = {"_cached_launcher": None, "_cache_eligible": False}
    kept = {name: vars(tuner)[name] for name in off if name in vars(tuner)}
    vars(tuner).update({name: off[name] for name in kept})
    try:
        yield
    finally:
        vars(tuner).update(kept)


def _observe_static_launcher(patches: Patches, observer: Observer, module: Any) -> None:
    newer = getattr(module, "StaticallyLaunchedTritonKernel", None)
    kernel_type = newer or module.StaticallyLaunchedCudaKernel
    original = kernel_type.run

    def run(kernel: Any, *args: Any) -> Any:
        def arguments() -> Arguments:
            names = [n for i, n in enumerate(kernel.arg_names) if i not in kernel.full_constexprs]
            return list(zip(names, args[4:], strict=True))

        with observer.launch(kernel, lambda: _static_kernel_of(kernel), args[:3], arguments):
            return original(kernel, *args)

    patches.replace(kernel_type, "run", run)


def _kernel_of(compiled: Any) -> Kernel:
    files = {stage: compiled.asm[stage] for stage in _STAGES if stage in compiled.asm}
    metadata = {"triton_version": sys.modules["triton"].__version__, **compiled.metadata._asdict()}
    files["json"] = json.dumps(metadata, default=vars)
    return Kernel(compiled.name, files)


def _static_kernel_of(kernel: Any) -> Kernel:
    """Its files are only in Triton's cache."""
    inductor = sys.modules[f"{_INDUCTOR}.triton_heuristics"]
    cache = inductor.triton_cache_dir(sys.modules["torch"].cuda.current_device())
    folder = pathlib.Path(cache, inductor.triton_hash_to_path_key(kernel.hash))
    files = {
        path.suffix[1:]: path.read_text(encoding="utf-8")
        for path in folder.glob("*.*")
        if path.suffix[1:] in (*_STAGES, "json") and not path.name.startswith("__grp__")
    }
    return Kernel(kernel.name, files)


def _arguments_of(source: Any, values: Sequence[Any]) -> Arguments:
    """Without those that are compiled in. A constant's key is a name, a number or a path."""
    names = getattr(getattr(source, "fn", None), "arg_names", None)
    names = names or [f"arg{index}" for index in range(len(values))]

    def path_of(key: Any) -> tuple[int, ...]:
        key = names.index(key) if isinstance(key, str) else key
        return key if isinstance(key, tuple) else (key,)

    constants = set(map(path_of, getattr(source, "constants", ())))

    def remaining(path: tuple[int, ...], type_: Any, value: Any) -> list[Any]:
        if type_ == "constexpr" or path in constants:
            return []
        if not isinstance(type_, tuple):
            return [value]
        pairs = enumerate(zip(type_, value, strict=True))
        items = tuple(item for i, pair in pairs for item in remaining((*path, i), *pair))
        return [items] if items else []

    return [
        (names[path_of(key)[0]], kept)
        for (key, type_), value in zip(source.signature.items(), values, strict=True)
        for kept in remaining(path_of(key), type_, value)
    ]
