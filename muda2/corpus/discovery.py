"""Find a corpus's recordings and their labels, without reading any of them."""

from collections.abc import Iterable
from pathlib import Path

from muda2.arguments import AnyPath, Paths, as_list
from muda2.corpus.inputs import label_lookup
from muda2.corpus.inputs.listing import is_table, list_sources
from muda2.corpus.inputs.song_listing import Stems, parse_listing_options, with_stems_named
from muda2.corpus.inputs.source import Source
from muda2.corpus.inputs.splits import fold_cell, folded_columns, with_groups, with_split_column
from muda2.errors import InputError, ParameterError

_VALUES_SHOWN = 8


def find_sources(
    inputs: Paths,
    *,
    annotations: AnyPath | None = None,
    labels: str | Iterable[str] = (),
    tags: AnyPath | None = None,
    only: str | Iterable[str] = (),
    exclude: Iterable[AnyPath] = (),
    stems: Stems = False,
    separate: bool = False,
    audio_column: str | None = None,
) -> list[Source]:
    """Find the recordings of a corpus and their labels, without reading them.

    Parameters
    ----------
    inputs
        Audio files, folders, CSVs of files, or manifests (or their folders), whose outputs become
        the sources. Our own output folders below an input folder are passed over.
    annotations
        A JAMS, or a folder of JAMS and label files. By default they lie beside the audio.
    labels
        Label files to read, each as ``SUFFIX=LAYOUT``. In place of the suffix, a template is a
        path from the corpus with ``{name}``, ``{folder}``, a CSV's ``{COLUMN}`` or ``*`` in it.
    tags
        "folders", "irmas", or a CSV of files and tags.
    only
        Conditions ``COLUMN=VALUE``. A source must meet one for each column that they name.
    exclude
        Folders to pass over.
    stems
        True takes each folder of audio files as one song. A dict of a glob, or a list of globs, by
        name also sums files into named stems, as does a list of ``NAME=GLOB``. The first match
        wins.
    separate
        Take the files of a folder that looks like a song as recordings of their own.
    audio_column
        The CSV's column of files, if it has no usual name or there are several.

    Returns
    -------
    list of Source
        Sorted by name. Each has the paths of its ``audio`` and its ``jams``, its ``name`` within
        the corpus, its ``tags``, and ``columns`` such as ``split`` and ``group``. For a song,
        ``audio`` is its folder, and ``song.stems`` has the files of each stem.

    Examples
    --------
    >>> [(source.name, source.jams.name) for source in find_sources("song.wav")]
    [('song.wav', 'song.jams')]
    """
    paths = [Path(path) for path in as_list(inputs)]
    excluded = [Path(path) for path in exclude]
    folder = None if annotations is None else Path(annotations)
    options = parse_listing_options(stems, separate, audio_column)
    if audio_column and not any(is_table(Path(path)) for path in [*paths, tags or ""]):
        raise ParameterError("--audio-column names a column of a CSV, and no CSV was given")
    sources = sorted(list_sources(paths, excluded, options), key=lambda source: source.name)
    if not sources:
        raise InputError(f"{', '.join(map(str, paths)) or 'the input'}: no recordings to read")
    sources = label_lookup.with_jams(sources, folder, excluded)
    sources = [with_stems_named(source, options) for source in sources]
    if tags is not None:
        sources = label_lookup.with_tags(sources, Path(tags))
    sources = label_lookup.with_pitched_tags_marked(sources, [source.tags for source in sources])
    sources = with_groups(with_split_column(sources), is_irmas=str(tags) == "irmas")
    for request in dict.fromkeys(as_list(labels)):
        sources = label_lookup.with_label_files(sources, request, folder, excluded)
    return select_sources(sources, as_list(only))


def select_sources(sources: list[Source], conditions: list[str]) -> list[Source]:
    """Keep the sources that meet the conditions of `only`."""
    wanted: dict[str, set[str]] = {}
    for condition in conditions:
        column, equals, value = condition.partition("=")
        if not equals:
            raise ParameterError(
                f"--only takes COLUMN=VALUE, such as split=train, not {condition!r}"
            )
        wanted.setdefault(fold_cell(column), set()).add(fold_cell(value))
    for column, values in wanted.items():
        cells = [folded_columns(source.columns).get(column) for source in sources]
        present = sorted({cell for cell in cells if cell is not None})
        if not present:
            raise ParameterError(
                f"--only: no recording has a column {column!r}; give a CSV with it, as the input "
                "or with --tags"
            )
        if missing := sorted(values - set(present)):
            raise ParameterError(
                f"--only: no recording has {column}={missing[0]}; "
                f"there are {', '.join(present[:_VALUES_SHOWN])}"
            )
        sources = [source for source, cell in zip(sources, cells, strict=True) if cell in values]
    return sources
