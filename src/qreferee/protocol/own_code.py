"""What a freeze must know of the user's own code: its libraries, and that it repeats itself."""

from importlib import metadata
from pathlib import Path

from qreferee.datasets.source import INPUT_PREFIX, Source
from qreferee.errors import FreezeError, ModelError
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.models.contract import Request
from qreferee.models.users.circuits import UsersCircuit
from qreferee.models.users.code import Code
from qreferee.models.users.imports import imported_packages
from qreferee.models.users.seeding import Streams
from qreferee.protocol.schema import Protocol

_STRUCTURE = ("angles", "subformulas", "candidates", "amplitudes")


def own_library_versions(protocol: Protocol, project: Path) -> dict[str, str]:
    """The installed version of each library that the user's files import."""
    files = protocol.user_files()
    packages = imported_packages(project, files)
    if any(path.endswith(".qasm") for path in files):
        packages |= {"qiskit", "qiskit_qasm3_import"}
    if not packages:
        return {}
    providers = metadata.packages_distributions()
    names = {name for package in packages - {"qreferee"} for name in providers.get(package, ())}
    return {name.lower().replace("_", "-"): metadata.version(name) for name in sorted(names)}


def refuse_unrepeatable(protocol: Protocol, project: Path) -> None:
    """Raise `FreezeError` if one seed does not always give an arm the same model.

    Such an arm would be scored as another model than was tuned, and could not be recomputed.
    """
    if not isinstance(protocol, Experiment):
        return
    own = {
        variant.arm: (variant, source)
        for dataset, source in protocol.datasets.items()
        for variant in protocol.variants(dataset)
        if isinstance(model := variant.typical_model, Code) and not model.is_derived
    }
    for variant, source in own.values():
        _check(protocol, variant, source, project)


def _check(protocol: Experiment, variant: Variant, source: Source, project: Path) -> None:
    from qreferee.models.users.repeats import UNREPEATABLE, repeated_outputs

    model, profile = variant.typical_model, source.profile(project)
    assert isinstance(model, Code)
    shape = variant.shape(variant.typical_setting(), profile.rows, profile.inputs)
    try:
        row_shape = tuple(profile.row_shape) if profile.row_shape and not variant.rank else None
        request = Request(shape, 0, profile.task, project, row_shape=row_shape)
        repeats = repeated_outputs(model, request) is not None
    except ModelError as error:
        inputs = source.load(project, protocol.data_seeds()).filter(regex=f"^{INPUT_PREFIX}")
        if variant.rank or inputs.select_dtypes("number").notna().all().sum() == profile.inputs:
            raise FreezeError(f"Arm '{variant.arm}' cannot be built: {error}") from error
        # Text and gaps become more columns than were tried, and the model may need them all.
        return
    if not repeats:
        raise FreezeError(f"Arm '{variant.arm}' {UNREPEATABLE}")
    if isinstance(model, UsersCircuit) and variant.role == "quantum":
        _refuse_stale_products(protocol, variant, model, request)


def _refuse_stale_products(
    protocol: Experiment, variant: Variant, model: UsersCircuit, request: Request
) -> None:
    """Products that follow an earlier form of the circuit would be a weaker rival than is due."""
    from qreferee.models.products.structure import structure_of

    claims = getattr(protocol, "claims", {}).values()
    own = (claim for claim in claims if getattr(claim, "arm", None) == variant.arm)
    for name in sorted({arm for claim in own for arm in getattr(claim, "against", ())}):
        arm = protocol.arms[name]
        told = {key: arm.parameters[key] for key in _STRUCTURE if arm.parameters.get(key)}
        if not told or "candidates" not in arm.declaration.model_fields:
            continue
        with model.origin(request).entered(Streams(request.seed)):
            now = structure_of(model.reading(request).circuit, variant.family or "features")
        if told != {key: now[key] for key in _STRUCTURE if now.get(key)}:
            raise FreezeError(
                f"Arm '{name}' follows another circuit than '{variant.arm}' now is. Run `qreferee "
                f"init` under another name, and copy its arm '{name}' into this protocol."
            )
