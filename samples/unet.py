"""A small U-Net. Try: dumpgraph samples/unet.py:UNet --input 1x3x128x128 -f svg"""

import torch
from torch import nn


def create_conv_block(inputs, outputs):
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class UNet(nn.Module):
    def __init__(self, widths=(32, 64, 128), classes=2):
        super().__init__()
        self.down = nn.ModuleList(map(create_conv_block, (3, *widths), widths, strict=False))
        self.pool = nn.MaxPool2d(2)
        self.bottom = create_conv_block(widths[-1], 2 * widths[-1])
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, stride=2) for width in reversed(widths))
        self.up = nn.ModuleList(create_conv_block(2 * width, width) for width in reversed(widths))
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, image):
        x = image
        skips = []
        for down in self.down:
            skips.append(down(x))
            x = self.pool(skips[-1])
        x = self.bottom(x)
        for grow, up in zip(self.grow, self.up, strict=True):
            x = up(torch.cat([skips.pop(), grow(x)], dim=1))
        return self.head(x)
