"""DINOv2 (Oquab et al., 2023) with an outline head: too slow to serve, so it teaches the U-Net."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.networks.pretrained import pretrained_weights
from training.recipes.segmentation import STRIDE
from training.segmentation.networks import FEATURES, TRIAGE, Logits, convolution, doubled

DINO = "facebook/dinov2-small"
WIDTH, HEADS, DEPTH, PATCH, PUBLISHED_GRID = 384, 6, 12, 14, 37
TAPPED_LAYERS = (2, 5, 8, 11)
PIXELS_PER_TOKEN = 10


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, eps=1e-6), nn.LayerNorm(WIDTH, eps=1e-6)
        self.qkv, self.dense = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.scale1, self.scale2 = nn.Parameter(torch.ones(WIDTH)), nn.Parameter(torch.ones(WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norm1(x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        x = torch.addcmul(x, self.scale1, self.dense(attended))
        return torch.addcmul(x, self.scale2, self.fc2(functional.gelu(self.fc1(self.norm2(x)))))


class Dino(nn.Module):
    def __init__(self, grid: tuple[int, int]) -> None:
        super().__init__()
        self.grid = grid
        self.patches = nn.Conv2d(1, WIDTH, PATCH, PATCH)
        self.summary = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.positions = nn.Parameter(torch.zeros(1, WIDTH, *grid))
        self.layers = nn.ModuleList(Layer() for _ in range(DEPTH))

    def forward(self, x: Tensor) -> list[Tensor]:
        x = functional.interpolate(x, (self.grid[0] * PATCH, self.grid[1] * PATCH), mode="bilinear")
        x = (self.patches(x) + self.positions).flatten(2).transpose(1, 2)
        x = torch.cat([self.summary.expand(len(x), -1, -1), x], 1)
        tapped = []
        for depth, layer in enumerate(self.layers):
            x = layer(x)
            if depth in TAPPED_LAYERS:
                tapped.append(functional.layer_norm(x, (WIDTH,)))
        return tapped

    def load_published(self) -> None:
        published = pretrained_weights(DINO)
        positions = published["embeddings.position_embeddings"]
        square = positions[:, 1:].transpose(1, 2).reshape(1, WIDTH, PUBLISHED_GRID, PUBLISHED_GRID)
        state = {
            "patches.weight": published["embeddings.patch_embeddings.projection.weight"].sum(1, True),
            "patches.bias": published["embeddings.patch_embeddings.projection.bias"],
            "summary": published["embeddings.cls_token"] + positions[:, :1],
            "positions": functional.interpolate(square.float(), self.grid, mode="bicubic"),
        }
        renamed = {"dense": "attention.output.dense", "fc1": "mlp.fc1", "fc2": "mlp.fc2"}
        for depth in range(DEPTH):
            ours, theirs = f"layers.{depth}", f"encoder.layer.{depth}"
            for index in "12":
                state[f"{ours}.scale{index}"] = published[f"{theirs}.layer_scale{index}.lambda1"]
            for kind in ("weight", "bias"):
                for name in ("norm1", "norm2", *renamed):
                    state[f"{ours}.{name}.{kind}"] = published[f"{theirs}.{renamed.get(name, name)}.{kind}"]
                parts = (f"{theirs}.attention.attention.{part}.{kind}" for part in ("query", "key", "value"))
                state[f"{ours}.qkv.{kind}"] = torch.cat([published[part] for part in parts])
        self.load_state_dict(state)


class Teacher(nn.Module):
    def __init__(self, rows: int, columns: int, pretrained: bool) -> None:
        super().__init__()
        self.map_shape = rows // STRIDE, columns // STRIDE
        self.trunk = Dino((rows // PIXELS_PER_TOKEN, columns // PIXELS_PER_TOKEN))
        if pretrained:
            self.trunk.load_published()
        self.coarse = nn.Sequential(
            convolution(len(TAPPED_LAYERS) * WIDTH, 256, 1), convolution(256, FEATURES)
        )
        self.fine = nn.Sequential(convolution(FEATURES, 64), nn.Conv2d(64, 2, 3, padding=1))
        self.triage = nn.Linear(2 * WIDTH, len(TRIAGE))

    def forward(self, views: Tensor) -> Logits:
        tapped = self.trunk((views.float() / 255 - 0.45) / 0.226)
        grid = torch.cat(tapped, 2)[:, 1:].transpose(1, 2).reshape(len(views), -1, *self.trunk.grid)
        features = self.coarse(grid)
        maps = functional.interpolate(self.fine(doubled(features)), self.map_shape, mode="bilinear")
        triage = self.triage(torch.cat([tapped[-1][:, 0], tapped[-1][:, 1:].mean(1)], 1))
        return Logits(maps, triage, features)
