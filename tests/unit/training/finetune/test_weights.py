import numpy as np
import pytest
import torch

from pipeline.backends.signature import parse_graph
from pipeline.backends.torch_module import OnnxModule
from pipeline.bundle.bundle import Bundle, load_bundle
from pipeline.core.errors import BundleError
from pipeline.core.graphs import Graph
from pipeline.phantoms.tissue import random_scan
from pipeline.views.enhance import enhance
from tests.support.grading import brief, phantom_table
from training.common.onnx_export import export_graph
from training.finetune.weights import restore_grader_network, restore_segmentation_network
from training.grading.graph import GradeGraph
from training.grading.network import Encoder, NoduleNetwork, ParentNetwork
from training.recipes.recipe import Recipe
from training.segmentation.networks import find_graph

STARTER = load_bundle()
VIEW = STARTER.manifest.find.view


def views(seeds):
    return torch.tensor(
        np.stack([enhance(random_scan(seed, 160, 192).pixels, VIEW) for seed in seeds])[:, None]
    )


def answers(graph, content, inputs):
    return OnnxModule(parse_graph(graph, content))(inputs)


@torch.no_grad()
def test_no_steps_give_the_outline_network_back():
    network, others = restore_segmentation_network(STARTER, views(range(4))), {"views": views([7, 8])}
    again = answers(Graph.FIND, find_graph(network, VIEW), others)
    for name, wanted in answers(Graph.FIND, STARTER.graph(Graph.FIND), others).items():
        torch.testing.assert_close(again[name], wanted, atol=1e-3, rtol=0)


@torch.no_grad()
def test_training_begins_where_the_bundle_ended():
    batch = views(range(4))
    network = restore_segmentation_network(STARTER, batch)
    served = network(batch).maps.sigmoid()
    assert (network.train()(batch).maps.sigmoid() - served).abs().max() < 0.05


@torch.no_grad()
def test_no_steps_give_the_graders_network_back():
    recipe = Recipe.model_validate(STARTER.manifest.training["recipe"]).model_copy(
        update={"jittered_copies": 0, "simulate": False}
    )
    table = phantom_table(recipe, range(6))
    crops, features = torch.tensor(table.crops), torch.tensor(table.features)
    network = restore_grader_network(STARTER, recipe.network, crops[:4])
    model = parse_graph(Graph.GRADE, STARTER.graph(Graph.GRADE))
    head = next(node for node in model.graph.node if "network.head.1.weight" in node.input)
    model.graph.output.add(name=head.output[0])
    wanted = OnnxModule(model)({"crops": crops[4:], "features": features[4:]})[head.output[0]]
    assert wanted.abs().max() > 0.1
    torch.testing.assert_close(network(crops[4:]), wanted, atol=1e-3, rtol=0)


def bundle_of(recipe, crops):
    network = NoduleNetwork(Encoder(recipe.network), 2, 0, 0)
    torch.nn.init.normal_(network.head[1].weight, std=0.05)
    network.train()(crops)
    graph = GradeGraph(network, None, [torch.nn.Identity()], torch.nn.Identity())
    inputs = {"crops": crops, "features": torch.zeros(len(crops), len(STARTER.manifest.grade.features))}
    content = export_graph(graph, inputs, ("scores", "descriptors"))
    return Bundle(STARTER.manifest, {"grade.onnx": content}), network.eval()


@pytest.mark.parametrize("name", ["prior-fusion", "se-inception"])
@torch.no_grad()
def test_other_architectures_are_restored_and_never_confused(name):
    recipe = brief(name)
    crops = torch.tensor(phantom_table(recipe, range(2)).crops)
    bundle, network = bundle_of(recipe, crops)
    restored = restore_grader_network(bundle, recipe.network, crops)
    torch.testing.assert_close(restored(crops), network(crops), atol=0.02, rtol=0.02)
    with pytest.raises(BundleError, match="cannot be tuned"):
        restore_grader_network(bundle, brief("nclsnet").network, crops)


def test_a_head_keeps_the_rows_that_it_knows():
    network = NoduleNetwork(Encoder(brief("default").network), 1, 1, 0)
    network.head[1].bias.data = torch.tensor([1.0, 2.0])
    head = ParentNetwork(network, ("score", "foci.macro")).head(["score", "foci.rim", "foci.macro"])
    assert head["1.bias"].tolist() == [1, 0, 2]
