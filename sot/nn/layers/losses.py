"""Losses and distances, as layers."""

from __future__ import annotations

from ...tensor.core import Tensor
from .. import functional as F
from .configured import Configured


class CrossEntropyLoss(
    Configured,
    function=F.cross_entropy,
    keeps="weight ignore_index reduction soft_label axis use_softmax label_smoothing name",
):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return F.cross_entropy(
            input,
            label,
            self.weight,
            self.ignore_index,
            self.reduction,
            self.soft_label,
            self.axis,
            self.use_softmax,
            self.label_smoothing,
        )


class NLLLoss(Configured, function=F.nll_loss, keeps="_weight _ignore_index _reduction _name"):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return F.nll_loss(input, label, self._weight, self._ignore_index, self._reduction)


class MSELoss(Configured, function=F.mse_loss, keeps="reduction name"):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return F.mse_loss(input, label, self.reduction)


class L1Loss(Configured, function=F.l1_loss, keeps="reduction name"):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return F.l1_loss(input, label, self.reduction)


class SmoothL1Loss(Configured, function=F.smooth_l1_loss, keeps="reduction delta is_huber name"):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return F.smooth_l1_loss(input, label, self.reduction, self.delta, self.is_huber)


class BCELoss(Configured, function=F.binary_cross_entropy, keeps="weight reduction name"):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return F.binary_cross_entropy(input, label, self.weight, self.reduction)


class BCEWithLogitsLoss(
    Configured,
    function=F.binary_cross_entropy_with_logits,
    keeps="weight reduction pos_weight name",
):
    def forward(self, logit: Tensor, label: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(
            logit, label, self.weight, self.reduction, self.pos_weight
        )


class KLDivLoss(Configured, function=F.kl_div, keeps="reduction log_target name"):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return F.kl_div(input, label, self.reduction, self.log_target)


class MarginRankingLoss(Configured, function=F.margin_ranking_loss, keeps="margin reduction name"):
    def forward(self, input: Tensor, other: Tensor, label: Tensor) -> Tensor:
        return F.margin_ranking_loss(input, other, label, self.margin, self.reduction)


class SoftMarginLoss(Configured, function=F.soft_margin_loss, keeps="reduction name"):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return F.soft_margin_loss(input, label, self.reduction)


class HingeEmbeddingLoss(
    Configured, function=F.hinge_embedding_loss, keeps="margin reduction name"
):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return F.hinge_embedding_loss(input, label, self.margin, self.reduction)


class CosineEmbeddingLoss(
    Configured, function=F.cosine_embedding_loss, keeps="margin reduction name"
):
    def forward(self, input1: Tensor, input2: Tensor, label: Tensor) -> Tensor:
        return F.cosine_embedding_loss(input1, input2, label, self.margin, self.reduction)


class TripletMarginLoss(
    Configured, function=F.triplet_margin_loss, keeps="margin p epsilon swap reduction name"
):
    def forward(self, input: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
        return F.triplet_margin_loss(
            input, positive, negative, self.margin, self.p, self.epsilon, self.swap, self.reduction
        )


class CosineSimilarity(Configured, function=F.cosine_similarity, keeps="_axis _eps"):
    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return F.cosine_similarity(x1, x2, self._axis, self._eps)


class PairwiseDistance(Configured, function=F.pairwise_distance, keeps="p epsilon keepdim name"):
    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return F.pairwise_distance(x, y, self.p, self.epsilon, self.keepdim)


class CTCLoss(Configured, function=F.ctc_loss, keeps="blank reduction zero_infinity"):
    def forward(
        self,
        log_probs: Tensor,
        labels: Tensor,
        input_lengths: Tensor,
        label_lengths: Tensor,
        norm_by_times: bool = False,
    ) -> Tensor:
        settings = self.blank, self.reduction, norm_by_times, self.zero_infinity
        return F.ctc_loss(log_probs, labels, input_lengths, label_lengths, *settings)


class RNNTLoss(Configured, function=F.rnnt_loss, keeps="blank fastemit_lambda reduction name"):
    def forward(
        self, input: Tensor, label: Tensor, input_lengths: Tensor, label_lengths: Tensor
    ) -> Tensor:
        return F.rnnt_loss(
            input,
            label,
            input_lengths,
            label_lengths,
            self.blank,
            self.fastemit_lambda,
            self.reduction,
        )


class GaussianNLLLoss(
    Configured, function=F.gaussian_nll_loss, keeps="full epsilon reduction name"
):
    def forward(self, input: Tensor, label: Tensor, variance: Tensor) -> Tensor:
        return F.gaussian_nll_loss(input, label, variance, self.full, self.epsilon, self.reduction)


class PoissonNLLLoss(
    Configured, function=F.poisson_nll_loss, keeps="_log_input _full _epsilon _reduction _name"
):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return F.poisson_nll_loss(
            input, label, self._log_input, self._full, self._epsilon, self._reduction
        )


class MultiMarginLoss(
    Configured, function=F.multi_margin_loss, keeps="p margin weight reduction name"
):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return F.multi_margin_loss(input, label, self.p, self.margin, self.weight, self.reduction)


class MultiLabelMarginLoss(Configured, function=F.multi_label_margin_loss, keeps="reduction name"):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return F.multi_label_margin_loss(input, label, self.reduction)


class MultiLabelSoftMarginLoss(
    Configured, function=F.multi_label_soft_margin_loss, keeps="weight reduction name"
):
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return F.multi_label_soft_margin_loss(input, label, self.weight, self.reduction)


class TripletMarginWithDistanceLoss(
    Configured,
    function=F.triplet_margin_with_distance_loss,
    keeps="distance_function margin swap reduction name",
):
    def forward(self, input: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
        return F.triplet_margin_with_distance_loss(
            input,
            positive,
            negative,
            self.distance_function,
            self.margin,
            self.swap,
            self.reduction,
        )
