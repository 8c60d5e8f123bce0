"""KEREN (Zare, Kaveh and Khodursky) and the methods that its paper compares it with."""

from grnframe import AssociationScorer, Evaluator, KernelBuilder, Selector, hookimpl
from grnframe_plugins.keren.clr import Clr
from grnframe_plugins.keren.evaluators import PermutationFdr, RecallPrecision
from grnframe_plugins.keren.manifolds import DiffusionPowers, Isomap, Laplacian, Lle
from grnframe_plugins.keren.mutual_information import MutualInformation
from grnframe_plugins.keren.regulon_mean import RegulonMean
from grnframe_plugins.keren.selectors import Rounds


@hookimpl
def grnframe_kernel_builders() -> list[type[KernelBuilder]]:
    return [MutualInformation, Lle, Laplacian, Isomap, DiffusionPowers]


@hookimpl
def grnframe_association_scorers() -> list[type[AssociationScorer]]:
    return [RegulonMean, Clr]


@hookimpl
def grnframe_selectors() -> list[type[Selector]]:
    return [Rounds]


@hookimpl
def grnframe_evaluators() -> list[type[Evaluator]]:
    return [RecallPrecision, PermutationFdr]
