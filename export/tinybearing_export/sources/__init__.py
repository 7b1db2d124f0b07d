"""The generated C that a model needs beside its network, one module for each subject."""

import importlib
import pkgutil

from tinybearing.model import Model


def generated_sources(model: Model) -> dict[str, str]:
    """The C that is the same for every board, from each module here that has a `files` function."""
    modules = (importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__))
    writers = [module.files for module in modules if hasattr(module, "files")]
    return {name: text for write in writers for name, text in write(model).items()}
