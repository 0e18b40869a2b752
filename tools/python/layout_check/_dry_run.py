"""Makes Triton compile for a named GPU, and run nothing."""

import functools
import importlib
import math
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from . import _native
from ._patches import Patches

Trial = Callable[[], AbstractContextManager[None]]

# Programs size their grids by these. A small GPU keeps the launches of persistent kernels small.
_MULTIPROCESSORS = 4
_REGISTERS_OF_A_THREAD = 64
_REJECTIONS = ("OutOfResources", "CompileTimeAssertionFailure", "PTXASError")


class _Driver:
    """What Triton 3.0 to 3.9 ask of a driver, and of its `utils`."""

    def __init__(self, target: str):
        self._name, self._lanes, self._shared_bytes = _native.describe_target(target)
        self.utils = self

    def is_active(self) -> bool:
        return True

    def get_current_device(self) -> str:
        """Triton keeps kernels by device, so these do not mix with those of a real one."""
        return self._name

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_current_target(self) -> Any:
        target = importlib.import_module("triton.backends.compiler").GPUTarget
        if self._name.startswith("sm_"):
            return target("cuda", int(self._name[3:].rstrip("af")), self._lanes)
        return target("hip", self._name, self._lanes)

    def get_active_torch_device(self) -> Any:
        return importlib.import_module("torch").device("cpu")

    def get_benchmarker(self) -> Any:
        return importlib.import_module("triton.testing").do_bench

    def get_device_properties(self, device: object) -> dict[str, int]:
        return {
            "max_shared_mem": self._shared_bytes,
            "multiprocessor_count": _MULTIPROCESSORS,
            "max_num_regs": 1 << 16,
            "max_threads_per_sm": 2048,
            "warpSize": self._lanes,
        }

    def launcher_cls(self, source: object, metadata: object) -> Callable[..., None]:
        return lambda *arguments: None

    def load_binary(self, *arguments: object) -> tuple[int | None, ...]:
        """With no module, a kernel is not unloaded, and can later be loaded on a real GPU."""
        release = tuple(map(int, sys.modules["triton"].__version__.split(".")[:2]))
        loaded = (None, None, _REGISTERS_OF_A_THREAD, 0)
        return (*loaded, 1024) if release >= (3, 4) else loaded


def install(patches: Patches, target: str, trial: Trial) -> None:
    """Raises Error for a target that is not known."""
    driver = _Driver(target)

    def activate(module: Any) -> None:
        # Reading `active` would start the real driver.
        name = "_active" if "_active" in vars(module.driver) else "active"
        patches.replace(module.driver, name, driver)

    patches.when_imported("triton.runtime.driver", activate)
    patches.when_imported(
        "triton.runtime.autotuner", functools.partial(_skip_timing, patches, trial)
    )


def _skip_timing(patches: Patches, trial: Trial, module: Any) -> None:
    """Each configuration is launched once, and the first that fits is chosen. No cache hears it."""
    tuner_type = module.Autotuner
    original_run = tuner_type.run
    choices: dict[Any, dict[Any, Any]] = {}

    def run(tuner: Any, /, *args: Any, **keywords: Any) -> Any:
        real, tuner.cache = tuner.cache, choices.setdefault(tuner, {})
        try:
            return original_run(tuner, *args, **keywords)
        finally:
            tuner.cache = real

    def bench(tuner: Any, /, *args: Any, config: Any, **keywords: Any) -> float:
        keywords |= config.all_kwargs()
        if config.pre_hook:
            config.pre_hook(tuner.nargs | keywords)
        try:
            with trial():
                tuner.fn.run(*args, **keywords)
        except Exception as error:
            if type(error).__name__ not in _REJECTIONS:
                raise
            return math.inf
        return 0

    def without_disk(tuner: Any, key: object, configs: object, tune: Callable[[], None]) -> bool:
        tune()
        return False

    patches.replace(tuner_type, "run", run)
    patches.replace(tuner_type, "_bench", bench)
    patches.replace(tuner_type, "check_disk_cache", without_disk)
