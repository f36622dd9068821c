"""Reads a night's inputs. Only here is the config turned into what reading and checking take."""

import contextlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

from pyspark.sql import DataFrame, SparkSession

from fairness.features.geography.settings import HomeRules
from fairness.features.places.area import AreaScheme
from fairness.ingest.checking.checked import CheckedInputs, check_inputs
from fairness.ingest.checking.odd_files import file_warnings, without_swapped
from fairness.ingest.checking.set_aside import Scope
from fairness.ingest.checksums import InputFiles, identify
from fairness.ingest.completeness.file_ends import ends_mid_line
from fairness.ingest.completeness.nights import Night
from fairness.ingest.incremental.batches import InputRows, InputState
from fairness.ingest.inputs import BY_NAME
from fairness.ingest.inputs.groups import Births, BirthsInput, Reference
from fairness.ingest.inputs.kind import InputKind, InputSource
from fairness.ingest.inputs.offers import Offers, with_named_columns
from fairness.ingest.inputs.recommendations import TargetTable
from fairness.ingest.inputs.rows import with_row_count
from fairness.ingest.inputs.settings import Input, check_column_names
from fairness.ingest.onboarding.check import describe_inputs
from fairness.ingest.reading.files import files_of, reading_errors
from fairness.ingest.reading.reader import Reader
from fairness.pipeline.config.model import Config
from fairness.pipeline.geography import area_scheme, atlas_of, fences_in, over_areas
from fairness.pipeline.known_users import user_ids
from fairness.pipeline.state_requests import state_request, uses_order
from fairness.pipeline.too_many_users import Read, UserLimit, is_limited, refuse_too_many
from fairness.privacy.forgetting.keeping_out import ForgetfulReader, rejects_without_forgotten
from fairness.privacy.forgetting.register import Forgotten, read_register
from fairness.privacy.id_screen import IdScreen
from fairness.privacy.stand_ins import StandIns
from fairness.results.archive import Archive
from fairness.runtime.engine.driver import Keep
from fairness.runtime.engine.kinds import engine_of
from fairness.runtime.errors import ConfigError
from fairness.runtime.progress import progress
from fairness.runtime.storage import Folder, open_folder


@dataclass(frozen=True, kw_only=True)
class LoadedInputs(CheckedInputs):
    screen: IdScreen
    """Knows the ids of their users."""
    areas: AreaScheme | None
    files: dict[str, InputFiles]
    ending_mid_line: Collection[str] = ()
    """The logs with a file that may have been cut off."""


def load_with_state(
    spark: SparkSession,
    config: Config,
    keep: Keep,
    frames: Mapping[str, DataFrame],
    folder: Folder,
    run_id: str,
) -> LoadedInputs:
    """Of the inputs with days, it reads only the files that the stored counts lack."""

    def state_of(kind: InputKind) -> InputState:
        last_night = partial(Archive(folder).last_night, kind.audit)
        return InputState(spark, folder, kind, run_id, last_night)

    return _load(spark, config, keep, frames, state_of, read_register(folder), folder)


def load_unstored(
    spark: SparkSession, config: Config, keep: Keep, frames: Mapping[str, DataFrame]
) -> LoadedInputs:
    """It writes nothing, but keeps out those whom the config's output has forgotten."""
    forgotten = Forgotten()
    with contextlib.suppress(OSError, ConfigError):  # Such a run needs no access to the output.
        forgotten = read_register(open_folder(config.output, spark))
    return _load(spark, config, keep, frames, None, forgotten, None)


def check_samples(spark: SparkSession, config: Config) -> str:
    reader = Reader(spark, config.zone, config.capacity)
    sources, areas = sources_of(config, {}), None
    for source in (source for source in sources if source.kind.catalogue_of == "areas"):
        with reading_errors(source, config.capacity):
            areas = area_scheme(reader.read(source, files_of(spark, source).files).rows, config)

    def join(tables: dict[str, DataFrame]) -> list[str]:
        given = config.model_copy(update={"homes": HomeRules(infer=False)})
        atlas, warnings = atlas_of(tables, areas, given)
        return warnings + fences_in(tables, atlas, config)[1]

    return describe_inputs(reader, sources, _scope(config, areas), join)


def _load(
    spark: SparkSession,
    config: Config,
    keep: Keep,
    frames: Mapping[str, DataFrame],
    state_of: Callable[[InputKind], InputState] | None,
    forgotten: Forgotten,
    output: Folder | None,
) -> LoadedInputs:
    progress.info("Engine: %s", engine_of(spark))
    reader = Reader(spark, config.zone, config.capacity)
    read: dict[InputSource, InputRows] = {}
    of_files: list[str] = []
    cut: list[str] = []
    areas, identities = None, {}
    for source in sources_of(config, frames):
        with reading_errors(source, config.capacity):
            listed = files_of(spark, source)
            if source.kind.is_windowed and ends_mid_line(listed.files, spark):
                cut.append(source.name)
            own = ForgetfulReader(reader, source, listed.files, forgotten)
            files = own.files
            read_files: Read = own.read
            if is_limited(source.kind, config):
                limit = UserLimit(_scope(config, areas), config.capacity, keep, read)
                read_files = limit.guarding(source, own.read)
            if state_of and files and source.kind.has_days:
                progress.info("Reading %s", source.name)
                state, request = state_of(source.kind), state_request(source, config, areas)
                request = replace(request, without_users=forgotten.fingerprint)
                read[source] = state.refresh(files, read_files, request)
            else:
                typed = read_files(files)
                kept = keep(with_row_count(typed.rows))
                read[source] = InputRows(kept, len(files), profiles=typed.profiles)
            if files:
                remembers = output if source.kind.has_days else None
                identities[source.name] = identify(listed.files, spark, remembers, source.name)
        if source.kind.catalogue_of == "areas":
            areas = area_scheme(read[source].rows, config)
        of_files += [*listed.warnings, *file_warnings(source.name, read[source].profiles)]
    rows = {source: without_swapped(each.rows, each.profiles) for source, each in read.items()}
    screen = IdScreen(user_ids(rows.values(), forgotten, config.capacity), StandIns(output))
    with screen.errors():
        checked = check_inputs(rows, _scope(config, areas), config.capacity, keep)
    refuse_too_many(checked.by_user, config)
    checked.warnings[:0] = of_files
    for name, rejects in checked.rejects.items():
        checked.rejects[name] = rejects_without_forgotten(rejects, forgotten)
    for source, each in read.items():
        name, counts = source.name, checked.counts[source.name]
        counts.files_read, counts.files_reused = each.files_read, each.files_reused
        counts.late_rows = each.late_rows
        checked.warnings.extend(f"{name}: {warning}" for warning in each.warnings)
    return LoadedInputs(
        **vars(checked), screen=screen, areas=areas, files=identities, ending_mid_line=cut
    )


def sources_of(config: Config, frames: Mapping[str, DataFrame | None]) -> list[InputSource]:
    """The inputs, and the side tables of labels and criteria. A DataFrame needs no section."""
    if unknown := frames.keys() - BY_NAME.keys():
        raise ConfigError(f"{min(unknown)!r} is no input; use {', '.join(BY_NAME)}.")
    specs = {name: BY_NAME[name].settings() for name in frames} | config.inputs.named()
    sources = [
        InputSource(name, BY_NAME[name], spec, frames.get(name)) for name, spec in specs.items()
    ]
    for at, source in enumerate(sources):
        if (section := source.kind.column("lat").only_for) and not getattr(config, section):
            sources[at] = source.without_points()
        if source.name == Offers.name and config.offers:
            named = config.offers.columns.values(), config.offers.adjust_for
            sources[at] = with_named_columns(source, *named)
    sources += [
        InputSource(f"{source.name}.{name}", source.kind, table)
        for source in sources
        for name, table in source.spec.side_tables.items()
    ]
    if config.labels.reference:
        sources.append(InputSource(Reference.name, Reference(), config.labels.reference))
    if config.labels.names:
        positions = {column.name: at for at, column in enumerate(Births.columns, 1)}
        spec = BirthsInput(path=config.labels.names.path, columns={**positions}, missing=[])
        sources.append(InputSource(Births.name, Births(), spec))
    for criterion in config.recommenders.criteria if config.recommenders else ():
        if isinstance(target := criterion.target, Input):
            try:
                check_column_names(TargetTable.columns, target)
            except ValueError as error:
                raise ConfigError(f"the target of {criterion.name}: {error}") from None
            sources.append(InputSource(f"target.{criterion.name}", TargetTable(), target))
    for source in sources:
        if not (source.spec.path or source.spec.table or source.name in frames):
            raise ConfigError(f"{source.name} needs a `path` or a `table`.")
    # Areas and venues come first: what is wrong with them explains what is wrong with the rest.
    return sorted(sources, key=lambda s: ("areas", "venues", None).index(s.kind.catalogue_of))


def _scope(config: Config, areas: AreaScheme | None) -> Scope:
    audit = config.recommenders
    locations = over_areas(audit, areas).locations if audit else None
    needs_rank = audit is not None and audit.needs_rank
    since = Night(config.last_day, config.first_day).counted_since
    return Scope(
        config.date,
        config.first_day,
        config.area,
        locations,
        needs_rank,
        since,
        config.today,
        uses_order(config),
    )
