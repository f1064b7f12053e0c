"""muda's serialized deformers, as our recipe documents."""

from typing import Any

from muda2.errors import ParameterError

GROUPS = ("Pipeline", "Union")
DEFORMERS = (
    *("PitchShift", "RandomPitchShift", "LinearPitchShift"),
    *("TimeStretch", "RandomTimeStretch", "LogspaceTimeStretch"),
    *("Clipping", "RandomClipping", "LinearClipping"),
    *("BackgroundNoise", "ColoredNoise", "DynamicRangeCompression", "IRConvolution"),
)
# They tuned muda's estimate of a response's delay; we align to the direct sound.
_UNNEEDED = ("n_fft", "rolloff_value")


def is_muda_recipe(document: Any) -> bool:
    return isinstance(document, dict) and "__class__" in document


def translate_recipe(node: Any) -> dict[str, Any]:
    if not is_muda_recipe(node) or not isinstance(params := node.get("params"), dict):
        raise ParameterError(f"{node!r:.60} is not a deformer as muda writes one")
    tag = node["__class__"]
    name = str(tag.get("py/type") if isinstance(tag, dict) else tag)
    is_mudas, name = name.startswith("muda.") or "." not in name, name.rpartition(".")[2]
    if is_mudas and name in GROUPS:
        steps = _untagged(params.get("steps"))
        if not isinstance(steps, list) or not all(
            isinstance(s, list) and len(s) == 2 for s in steps
        ):
            raise ParameterError(f"muda's {name} needs its steps as (name, deformer) pairs")
        return {name: {"steps": [{"name": key} | translate_recipe(step) for key, step in steps]}}
    if is_mudas and name == "Bypass":
        return {name: {"transformer": translate_recipe(params.get("transformer"))}}
    if is_mudas and name not in DEFORMERS:
        raise ParameterError(f"muda has no deformer named {name!r:.60}")
    arguments = {key: _argument(key, value) for key, value in params.items()}
    if not is_mudas:
        return {f"custom.{name}": arguments}
    return {name: {key: value for key, value in arguments.items() if key not in _UNNEEDED}}


def _argument(name: Any, value: Any) -> Any:
    value = _untagged(value)
    if isinstance(value, dict) and any(str(key).startswith("py/") for key in value):
        if name == "rng":  # A pickled generator: its stream means nothing to our draws.
            return None
        raise ParameterError(
            f"{name!s:.60} is a pickled object, which we never load; give plain numbers"
        )
    return value


def _untagged(value: Any) -> Any:
    if isinstance(value, dict) and set(value) == {"py/tuple"}:
        value = value["py/tuple"]
    return [_untagged(item) for item in value] if isinstance(value, list) else value
