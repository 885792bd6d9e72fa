"""Loading pretrained models by hub name or from a folder."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def load_pretrained(loader: Callable[..., T], name: str, **options: Any) -> T:
    """`loader(name, **options)`, from files already on disk where possible. Failure names its remedy."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        try:
            return loader(name, local_files_only=True, **options)
        except OSError:
            return loader(name, **options)
    except (OSError, ValueError) as error:
        raise OSError(
            f"cannot load the model {name!r} ({str(error).splitlines()[0]}): check the name and the connection to "
            "huggingface.co, or give a folder that holds the model"
        ) from error
