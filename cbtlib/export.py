"""Templates as files for other programs, with a record of how they were made."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import cbtlib
from cbtlib._runtime.cache import versions
from cbtlib._runtime.limits import require_memory
from cbtlib._runtime.output import Manifest, hand_over, output_folder, read_manifest, write_csv
from cbtlib._runtime.parallel import run
from cbtlib.arrays import Array, Networks, distances_to, layers, upper, views_first
from cbtlib.data import Study
from cbtlib.data.privacy import require_anonymous, require_nobodys
from cbtlib.data.study import listed
from cbtlib.evaluation import correlation
from cbtlib.evaluation.fitting import fit_subjects, label, views_for
from cbtlib.report import provenance
from cbtlib.report.prose import listing

SUFFIXES = (".csv", ".tsv", ".npy", ".npz", ".mat", ".graphml", ".edge")
#: The version of the record's layout.
FORMAT = 1


def fit_to_files(
    study: Study,
    estimator: Any,
    out: Path,
    group: str | None = None,
    picture: bool = False,
    n_jobs: int = 1,
    settings: dict[str, Any] | None = None,
    sources: Iterable[str] = (),
) -> dict[Path, str]:
    """Fit and write templates, and return what each file holds.

    `out` gets the template of `group`. With no group it gets everyone's, and each of several
    groups gets a file beside it. These replace all that an earlier fit to `out` wrote.
    `settings` go into the record as they are, and open cohorts among the `sources` are cited.
    """
    if out.suffix.lower() not in SUFFIXES:
        raise ValueError(f"Cannot write {out}: its name must end in one of {', '.join(SUFFIXES)}.")
    require_anonymous(study := study.checked())
    name, views = label(estimator), views_for(estimator, study)
    files = _file_names(out, study, group)
    members = [members_of(study, each) for each in files.values()]
    copies = 1 + 3 * (1 if n_jobs == 1 else sum(map(len, members)) / len(study.subjects))
    require_memory(copies * study.networks.nbytes, f"Fitting {name}", n_jobs)

    record = _record(study, estimator, views) | (settings or {})
    record["templates"] = []
    coming = [*files, *(f"{Path(file).stem}.png" for file in files if picture)]
    owner = f"fit-{out.name}"
    hand_over(out.expanduser().parent, owner, _from_shared_manifest(out))
    with output_folder(out.parent, coming, owner=owner) as staging:
        tasks = [(estimator, study.networks, subjects, views) for subjects in members]
        templates = [t for t, _ in run(fit_subjects, tasks, n_jobs, f"Fitting {name}")]
        if templates[0].shape[2:] == (1,):
            templates = [template[..., 0] for template in templates]
        record["per_view"], holds = templates[0].ndim == 3, {}
        for (file, each), subjects, template in zip(files.items(), members, templates, strict=True):
            who = f"{'everyone' if each is None else f'group {each}'}, {len(subjects)} subjects"
            # A slice of everyone needs no copy of a large study.
            networks = study.networks[slice(None) if each is None else subjects, ..., views]
            require_nobodys(template, networks, f"The {name} of {who},")
            written = write_template(template, study.regions, staging / file, record["views"])
            for path, part in written.items():
                holds[path] = f"{name} template from {', '.join(part)}: {who}"
                if out.suffix.lower() == ".edge":
                    holds |= _write_nodes(study, path)
            if picture:
                title = f"{name}{' (simulated)' * study.simulated}: {who}"
                holds |= _draw(template, templates, study, title, staging / file)
            entry = {"file": next(iter(written)).name, "group": each, "n_subjects": len(subjects)}
            record["templates"].append(entry | relation(template, networks))
        holds |= _write_methods(study, estimator, record, sources, staging / out.name)
        holds[path := staging / f"{out.name}.json"] = "the record of how they were made"
        path.write_text(json.dumps(record, indent=1, default=_for_json) + "\n", "utf-8")
    return {out.parent / path.name: text for path, text in holds.items()}


def members_of(study: Study, group: str | None) -> Array:
    """The positions of a group's subjects, or of everyone."""
    groups = np.unique(study.groups).tolist()
    if group is not None and group not in groups:
        hint = "name their column with --group-by" if groups == ["all"] else listed(groups)
        raise ValueError(f"There is no group {group!r} among the groups: {hint}.")
    return np.flatnonzero((study.groups == group) | (group is None))


def relation(template: Array, networks: Networks) -> dict[str, float]:
    """How a template relates to the networks that it was fitted on, beside their plain mean.

    A template for each view is compared with that view, and the results are averaged.
    """
    per_view = template.ndim == 3
    mean = networks.mean(axis=0 if per_view else (0, 3))
    ours, theirs = layers(template), layers(mean)
    return {
        "correlation_with_mean": float(correlation(ours, theirs).mean()),
        "distance": float(distances_to(template, networks).mean()),
        "distance_of_mean": float(distances_to(mean, networks).mean()),
        "density": float(cbtlib.metrics.density(ours).mean()),
        "density_of_subjects": float(cbtlib.metrics.density(views_first(networks)).mean()),
    }


def _file_names(out: Path, study: Study, group: str | None) -> dict[str, str | None]:
    """Each template's file, and its group."""
    groups = np.unique(study.groups).tolist()
    if group is not None or len(groups) == 1:
        return {out.name: group}
    return {out.name: None} | dict(zip(_beside(out, "_", groups), groups, strict=True))


def _beside(path: Path, mark: str, labels: Iterable[str]) -> list[str]:
    """A file name for each label, distinct even on a disk that ignores case."""
    stems: list[str] = []
    for each in labels:
        stem = path.stem + mark + re.sub(r"[^\w+-]", "_", each)[:60]
        while stem.lower() in map(str.lower, stems):
            stem += "_"
        stems.append(stem)
    return [stem + path.suffix for stem in stems]


def _from_shared_manifest(out: Path) -> Manifest:
    """The files of a fit to `out` by version 0.1, which kept one manifest for a folder's fits."""
    folder, record, names = out.expanduser().parent, f"{out.name}.json", set()
    shared = read_manifest(folder / ".cbtlib-fit.json")
    with suppress(OSError, ValueError, KeyError, TypeError):
        for entry in json.loads((folder / record).read_text("utf-8"))["templates"]:
            # A file that another fit's record may also claim is left to that fit.
            stem = Path(entry["file"]).stem
            rivals = shared.keys() & {f"{stem}{suffix}.json" for suffix in SUFFIXES} - {record}
            if f"{entry['file']}.json" not in rivals:
                names.add(entry["file"])
            if not rivals:
                names.add(f"{stem}.png")
    return {name: shared[name] for name in shared.keys() & {record, *names}}


def _record(study: Study, estimator: Any, views: slice) -> dict[str, Any]:
    """Enough to repeat the fit. It has no paths or notes, which could identify a subject."""
    return {
        "format": FORMAT,
        "method": label(estimator),
        "parameters": provenance.parameters(estimator),
        "study": study.name,
        "simulated": study.simulated,
        "kind": study.kind,
        "choices": study.choices,
        "hemisphere": study.hemisphere,
        "regions": study.regions,
        "views": study.views[views],
        "view_scales": study.view_scales[views],
        "n_left_out": len(study.left_out),
        "versions": versions(),
    }


def _for_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)


def _write_methods(
    study: Study, estimator: Any, record: dict[str, Any], sources: Iterable[str], path: Path
) -> dict[Path, str]:
    table = pd.DataFrame(record["templates"]).drop(columns="file").fillna({"group": "everyone"})
    method = provenance.described({record["method"]: estimator})
    groups = listing(entry["group"] or "all subjects" for entry in record["templates"])
    analysis = (
        f"For {groups}, a template was estimated from {listing(record['views'])} by {method}."
    )
    table.columns = [name.removeprefix("n_").replace("_", " ").capitalize() for name in table]
    analysis += f" The seed was {record['seed']}." if "seed" in record else ""
    caption = f"How the {record['method']} templates relate to the networks they were fitted on."
    prefix = f"{path.name}."
    provenance.write_methods(path.parent, [study], analysis, table, caption, sources, prefix)
    return {path.with_name(prefix + name): text for name, text in provenance.FILES.items()}


def _write_nodes(study: Study, edges: Path) -> dict[Path, str]:
    """BrainNet Viewer's list of nodes: x, y, z, colour, size and a label without spaces."""
    if (coordinates := cbtlib.plots.coordinates(study)) is None:
        return {}
    strengths = np.abs(np.loadtxt(edges)).sum(axis=1)
    labels = [re.sub(r"\s", "_", region) for region in study.regions]
    rows = zip(coordinates, strengths, labels, strict=True)
    lines = [f"{x:g}\t{y:g}\t{z:g}\t1\t{size:g}\t{name}\n" for (x, y, z), size, name in rows]
    edges.with_suffix(".node").write_text("".join(lines), "utf-8")
    return {edges.with_suffix(".node"): "its regions' coordinates, with their strengths as sizes"}


def _draw(
    template: Array, everyones: list[Array], study: Study, title: str, path: Path
) -> dict[Path, str]:
    """A heat map of each view, on the scale that all groups share, and a brain if there can be."""
    plots, own = cbtlib.plots, layers(template)
    views = study.views if len(own) > 1 else [title]
    maps = {plots.plain(view): layer for view, layer in zip(views, own, strict=True)}
    figures = {".png": plots.heatmaps(maps, study.regions, columns=1)}
    # Each row has one view's edges in all the groups. The axes after these are colour bars.
    together = np.hstack([upper(layers(each)) for each in everyones])
    for ax, edges in zip(figures[".png"].axes, together, strict=False):
        ax.images[0].set(**plots.matrices.colour_scale(edges))
    if (places := plots.coordinates(study)) is not None:
        figures[".brain.png"], axes = plots.panels(len(own), 1, 2.9 * len(own), squeeze=False)
        for ax, view, layer in zip(axes.flat, views, own, strict=True):
            plots.connectome(layer, places, ax, title=view)
    for suffix, figure in figures.items():
        if len(own) > 1:
            figure.suptitle(title, parse_math=False, fontsize=10)
        figure.savefig(path.with_suffix(suffix), dpi=200)
        plt.close(figure)
    holds = {".png": "a heat map", ".brain.png": "its strongest edges, on a brain"}
    return {path.with_suffix(suffix): holds[suffix] for suffix in figures}


def write_template(
    template: Array, regions: tuple[str, ...], path: Path, views: Sequence[str] = ()
) -> dict[Path, Sequence[str]]:
    """Write a template in the format that the suffix of `path` names: see `SUFFIXES`.

    A (regions, regions, views) template needs the names of its `views`. Returns the views in each
    file, since the ``.edge`` format needs a file for each.
    """
    per_view = template.ndim == 3
    by_view = dict(zip(views, layers(template), strict=True)) if per_view else {}
    labels = {"regions": regions} | ({"views": tuple(views)} if per_view else {})
    match path.suffix.lower():
        case ".csv" | ".tsv" as suffix:
            rows = pd.MultiIndex.from_product([views, regions], names=["view", "region"])
            table = pd.DataFrame(
                np.vstack([*by_view.values()] or [template]),
                rows if per_view else pd.Index(regions, name="region"),
                list(regions),
            )
            write_csv(table, path, index=True, sep="," if suffix == ".csv" else "\t")
        case ".npy":
            with path.open("wb") as file:
                np.save(file, template)
        case ".npz":
            with path.open("wb") as file:
                np.savez(file, template=template, **labels)  # type: ignore[arg-type]
        case ".mat":
            from scipy.io import savemat

            cells = {name: np.array(texts, dtype=object) for name, texts in labels.items()}
            savemat(path, {"template": template} | cells, appendmat=False)
        case ".graphml":
            import networkx as nx

            graph = nx.empty_graph(regions)
            for view, matrix in (by_view or {"weight": template}).items():
                edges = nx.from_numpy_array(matrix, nodelist=regions).edges(data="weight")
                graph.add_weighted_edges_from(edges, weight=view)
            nx.write_graphml(graph, path)
        case ".edge" if per_view:
            paths = {
                path.with_name(n): v for n, v in zip(_beside(path, ".", views), views, strict=True)
            }
            for each, view in paths.items():
                write_template(by_view[view], regions, each)
            return {each: [view] for each, view in paths.items()}
        case ".edge":  # BrainNet Viewer reads a bare matrix.
            np.savetxt(path, template, fmt="%.17g", delimiter="\t")
        case _:
            raise ValueError(f"Cannot write {path}: the formats are {', '.join(SUFFIXES)}.")
    return {path: views}
