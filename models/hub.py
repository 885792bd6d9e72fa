"""Loading pretrained models by hub name or from a folder, whole and at a known revision."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Pin(NamedTuple):
    """A hub commit, and the files of it that are loaded."""

    revision: str
    files: tuple[str, ...]


_NETWORK = ("config.json", "model.safetensors")
_TOKENIZER = ("tokenizer.json", "tokenizer_config.json")
PINS = {
    "HuggingFaceTB/SmolVLM-256M-Instruct": Pin(
        "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
        (
            *_NETWORK, *_TOKENIZER, "added_tokens.json", "special_tokens_map.json", "chat_template.json",
            "generation_config.json", "preprocessor_config.json", "processor_config.json",
        ),
    ),
    "google-t5/t5-small": Pin(
        "df1b051c49625cf57a3d0d8d3863ed4d13564fe4", (*_NETWORK, *_TOKENIZER, "generation_config.json")
    ),
    "sentence-transformers/all-MiniLM-L6-v2": Pin(
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        (
            *_NETWORK, *_TOKENIZER, "special_tokens_map.json", "modules.json", "1_Pooling/config.json",
            "sentence_bert_config.json", "config_sentence_transformers.json",
        ),
    ),
    "facebook/dinov2-small": Pin("ed25f3a31f01632728cabb09d1542f84ab7b0056", _NETWORK),
    "facebook/sam-vit-base": Pin("70c1a07f894ebb5b307fd9eaaee97b9dfc16068f", _NETWORK),
    "timm/vgg16.tv_in1k": Pin("b8d8aa2dd860af9233c8c67385a8097fd6c35d3f", ("model.safetensors",)),
}  # fmt: skip


class ModelError(OSError):
    """A model could not be loaded. The message names the remedy."""


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # The hub's client and the loaders fail with errors of every kind.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(
            f"cannot load the model {name!r} ({cause}): check the name and the connection to huggingface.co, or give "
            "a folder that holds the model"
        ) from error


@cache
def _newest_commit(name: str) -> str:
    """The hub's, or the cache's if the hub cannot be reached."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name, allow_patterns=["config.json", "model_index.json"])).name


def revision(name: str) -> str:
    """What tells one state of a model from another: its hub commit, or a hash of a folder's file sizes and times."""
    if (folder := Path(name)).is_dir():
        files = sorted((path, path.stat()) for path in folder.rglob("*") if path.is_file())
        listing = [(str(path.relative_to(folder)), status.st_size, status.st_mtime_ns) for path, status in files]
        return hashlib.blake2b(repr(listing).encode(), digest_size=20).hexdigest()
    with _loading(name):
        return PINS[name].revision if name in PINS else _newest_commit(name)


def model_file(name: str, file: str) -> Path:
    """One file of a model. It is downloaded only if the hub's cache lacks it."""
    from huggingface_hub import hf_hub_download

    with _loading(name):
        if Path(name).is_dir():
            return Path(name, file).resolve(strict=True)
        return Path(hf_hub_download(name, file, revision=revision(name)))


def _is_blank(tokenizer: Any) -> bool:
    """Given no vocabulary, transformers builds a tokenizer of the special tokens alone, and says nothing."""
    return hasattr(tokenizer, "get_vocab") and len(tokenizer.get_vocab().keys() - tokenizer.get_added_vocab()) < 2


def load_pretrained(loader: Callable[..., T], name: str, **options: Any) -> T:
    """`loader(name, **options)` at the model's `revision`. Files that a cache lacks are fetched first."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with _loading(name):
        if Path(name).is_dir():
            loaded = loader(name, **options)
        elif name in PINS:
            folder = os.path.commonpath([model_file(name, file).parent for file in PINS[name].files])
            loaded = loader(folder, **options)
        else:
            loaded = loader(name, revision=revision(name), **options)
        if _is_blank(getattr(loaded, "tokenizer", loaded)):
            raise ValueError("its vocabulary is missing")
    return loaded


def load_network(kind: Any, name: str, **options: Any) -> Any:
    """The transformers model of class `kind`. One whose file leaves any weights at random is refused."""
    network, report = load_pretrained(kind.from_pretrained, name, output_loading_info=True, **options)
    with _loading(name):
        if missing := report["missing_keys"]:
            raise ValueError(f"it lacks {len(missing)} weights of a {type(network).__name__}, such as {min(missing)}")
    return network
