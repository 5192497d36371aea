"""The terms of the objective function, and the metrics."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from dumpgraph.diagnostics import Diagnostic, Severity, SourceLocation
from dumpgraph.frontends.lbann.experiment import Experiment
from dumpgraph.ir.graph import ObjectiveTerm, TermKind


class UnresolvedTerm(NamedTuple):
    """An objective term or a metric that refers to a layer by name."""

    kind: TermKind
    layer_name: str
    scale: float
    location: SourceLocation


def read_layer_terms(experiment: Experiment, diagnostics: list[Diagnostic]) -> Iterator[UnresolvedTerm]:
    """Yield the objective's layer terms, then the layer metrics, each in file order."""
    model = experiment.message.model
    for term, location in experiment.locate_messages(model.objective_function, "layer_term"):
        yield UnresolvedTerm(TermKind.LOSS, term.layer, term.scale_factor or 1.0, location)
    for metric, location in experiment.locate_messages(model, "metric"):
        if metric.HasField("layer_metric"):
            scale = 100.0 if metric.layer_metric.unit == "%" else 1.0
            yield UnresolvedTerm(TermKind.METRIC, metric.layer_metric.layer, scale, location)
        elif not metric.ByteSize():
            diagnostics.append(Diagnostic(Severity.ERROR, "a metric has no type, such as layer_metric {}", location))


def build_objective(
    experiment: Experiment,
    layer_terms: Sequence[UnresolvedTerm],
    layer_indices: Mapping[str, int],
    weight_names: Collection[str],
) -> list[ObjectiveTerm]:
    """Return the loss terms, the L2 terms and the metrics. Terms on layers outside `layer_indices` are left out."""
    terms = [
        ObjectiveTerm(term.kind, layer_indices[term.layer_name], term.scale)
        for term in layer_terms
        if term.layer_name in layer_indices
    ]
    for term in experiment.message.model.objective_function.l2_weight_regularization:
        names = sorted(term.weights)
        covers_all = len(names) == len(weight_names) and names == sorted(weight_names)
        terms.append(ObjectiveTerm(TermKind.L2, None, term.scale_factor or 1.0, () if covers_all else tuple(names)))
    return sorted(terms, key=lambda term: (TermKind.LOSS, TermKind.L2, TermKind.METRIC).index(term.kind))
