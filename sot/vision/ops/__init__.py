"""The operations of object detectors. A box is [left, top, right, bottom]."""

from ..layers import ConvNormActivation, DeformConv2D, PSRoIPool, RoIAlign, RoIPool
from .anchors import box_coder, prior_box
from .convolution import deform_conv2d
from .files import decode_jpeg, read_file
from .proposals import distribute_fpn_proposals, generate_proposals
from .regions import psroi_pool, roi_align, roi_pool
from .suppression import matrix_nms, nms
from .yolo import yolo_box, yolo_loss

__all__ = [
    "ConvNormActivation",
    "DeformConv2D",
    "PSRoIPool",
    "RoIAlign",
    "RoIPool",
    "box_coder",
    "decode_jpeg",
    "deform_conv2d",
    "distribute_fpn_proposals",
    "generate_proposals",
    "matrix_nms",
    "nms",
    "prior_box",
    "psroi_pool",
    "read_file",
    "roi_align",
    "roi_pool",
    "yolo_box",
    "yolo_loss",
]
__dir__ = __all__.copy
