"""Why SAM cannot be used, in words that name the cause and the remedy."""

import errno
import os
from collections.abc import Iterator
from importlib import import_module

from napari_gops.installing import extra_command, install_command, requirements_of, too_old

EXTRA = "sam"
_USED = {"huggingface-hub": "hf_hub_download", "torch": "accelerator", "transformers": "Sam2VideoModel"}
"""A name from each package, which a lazy one loads only when it is asked for. Each needs those before it."""
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "paging file is too small")
MAX_CAUSE = 200  # characters


class Unavailable(OSError):
    """The extra or the weights are missing or unusable. The message says which, and what to do."""


def not_installed() -> Unavailable:
    return Unavailable(f"Learned outlines need the sam extra. Install it with `{extra_command(EXTRA)}`.")


def check_versions() -> None:
    if old := too_old(EXTRA):
        raise Unavailable(
            f"{' and '.join(old)} {'is' if len(old) == 1 else 'are'} too old for learned outlines. "
            f"Upgrade with `{extra_command(EXTRA)}`, and then restart."
        )


def check_imports() -> None:
    requirements = {requirement.name: str(requirement) for requirement in requirements_of(EXTRA)}
    for package, name in _USED.items():
        try:
            getattr(import_module(package.replace("-", "_")), name)
        except Exception as error:  # a broken library raises almost anything
            if _is_out_of_memory(error):
                raise _out_of_memory(package) from error
            command = install_command(["--force-reinstall", requirements[package]])
            raise Unavailable(
                f"{package} is installed, but cannot be imported ({_root_cause(error)}). Mend what that "
                f"names, or install it again with `{command}`, and then restart."
            ) from error


def failure_to_load(model: str, error: Exception) -> Unavailable:
    if _is_out_of_memory(error):
        return _out_of_memory(model)
    return Unavailable(
        f"{model} cannot be loaded ({_root_cause(error)}). Use another copy of it, or another SAM 2 model."
    )


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:MAX_CAUSE].rstrip(". ")


def _out_of_memory(name: str) -> Unavailable:
    return Unavailable(
        f"There is not enough memory to load {name}. Close other programs, or choose a smaller model."
    )


def _is_out_of_memory(error: BaseException) -> bool:
    """torch and safetensors say so only in the text of a general error."""
    phrases = (*_OUT_OF_MEMORY, os.strerror(errno.ENOMEM).lower())
    return any(
        isinstance(cause, MemoryError) or any(phrase in str(cause).lower() for phrase in phrases)
        for cause in _causes(error)
    )


def _root_cause(error: BaseException) -> str:
    *_, root = _causes(error)
    return first_line(f"{type(root).__name__}: {str(root).strip()}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
