"""The opcode of each torch function, and the functions that have no MACs."""

import re

from dumpgraph.frontends.pytorch.torch_internals import is_tagged_free
from dumpgraph.ir.opcodes import OpCode

# The names omit leading and trailing underscores, and the `2d` of `conv2d`.
_FUNCTION_NAMES = {
    OpCode.NOISE: "rand randn randint randperm rand_like randn_like randint_like normal uniform",
    OpCode.CONVOLUTION: "conv convolution convolution_mode conv_tbc conv_relu conv_add conv_add_relu conv_dynamic "
    "deform_conv mkldnn_convolution nnpack_spatial_convolution thnn_conv slow_conv slow_conv_dilated",
    OpCode.DECONVOLUTION: "conv_transpose conv_transpose_dynamic slow_conv_transpose",
    OpCode.LINEAR: "linear mkldnn_linear linear_relu linear_dynamic linear_relu_dynamic linear_dynamic_fp16 "
    "linear_relu_dynamic_fp16 linear_leaky_relu linear_tanh",
    OpCode.BILINEAR: "bilinear",
    OpCode.GROUPED_LINEAR: "grouped_mm grouped_mm_fallback scaled_grouped_mm scaled_grouped_mm_v2",
    OpCode.EMBEDDING: "embedding embedding_byte embedding_4bit",
    OpCode.EMBEDDING_BAG: "embedding_bag embedding_bag_byte embedding_bag_4bit",
    OpCode.LSTM: "lstm lstm_cell quantized_lstm quantized_lstm_cell_dynamic",
    OpCode.GRU: "gru gru_cell quantized_gru quantized_gru_cell_dynamic",
    OpCode.RNN: "rnn_tanh rnn_relu rnn_tanh_cell rnn_relu_cell quantized_rnn_tanh_cell_dynamic "
    "quantized_rnn_relu_cell_dynamic",
    OpCode.MULTI_HEAD_ATTENTION: "multi_head_attention_forward native_multi_head_attention",
    OpCode.BATCH_NORM: "batch_norm",
    OpCode.LAYER_NORM: "layer_norm",
    OpCode.RMS_NORM: "rms_norm",
    OpCode.GROUP_NORM: "group_norm",
    OpCode.INSTANCE_NORM: "instance_norm",
    OpCode.LOCAL_RESPONSE_NORM: "local_response_norm",
    OpCode.NORMALIZE: "normalize",
    OpCode.RELU: "relu",
    OpCode.RELU6: "relu6",
    OpCode.LEAKY_RELU: "leaky_relu",
    OpCode.PRELU: "prelu",
    OpCode.RRELU: "rrelu",
    OpCode.ELU: "elu",
    OpCode.SELU: "selu",
    OpCode.CELU: "celu",
    OpCode.GLU: "glu",
    OpCode.GELU: "gelu",
    OpCode.SILU: "silu",
    OpCode.MISH: "mish",
    OpCode.SIGMOID: "sigmoid",
    OpCode.LOG_SIGMOID: "log_sigmoid",
    OpCode.HARD_SIGMOID: "hardsigmoid",
    OpCode.HARD_SWISH: "hardswish",
    OpCode.TANH: "tanh",
    OpCode.HARD_TANH: "hardtanh",
    OpCode.SOFTMAX: "softmax",
    OpCode.LOG_SOFTMAX: "log_softmax",
    OpCode.SOFTMIN: "softmin",
    OpCode.SOFTPLUS: "softplus",
    OpCode.SOFTSIGN: "softsign",
    OpCode.DROPOUT: "dropout alpha_dropout feature_alpha_dropout feature_dropout",
    OpCode.MAX_POOL: "max_pool max_pool_with_indices",
    OpCode.AVERAGE_POOL: "avg_pool",
    OpCode.LP_POOL: "lp_pool",
    OpCode.MAX_UNPOOL: "max_unpool",
    OpCode.ADAPTIVE_MAX_POOL: "adaptive_max_pool adaptive_max_pool_with_indices",
    OpCode.ADAPTIVE_AVERAGE_POOL: "adaptive_avg_pool",
    OpCode.RESIZE: "interpolate upsample",
    OpCode.GRID_SAMPLE: "grid_sample",
    OpCode.PIXEL_SHUFFLE: "pixel_shuffle",
    OpCode.PIXEL_UNSHUFFLE: "pixel_unshuffle",
    OpCode.REDUCE_MEAN: "mean",
    OpCode.REDUCE_SUM: "sum",
    OpCode.REDUCE_MAX: "max amax",
    OpCode.REDUCE_MIN: "min amin",
    OpCode.VARIANCE: "var",
    OpCode.STANDARD_DEVIATION: "std",
    OpCode.NORM: "norm linalg_norm linalg_vector_norm",
    OpCode.TOP_K: "topk",
    OpCode.ARGMAX: "argmax",
    OpCode.ARGMIN: "argmin",
    OpCode.MATMUL: "matmul rmatmul linalg_matmul mm bmm mv dot vdot inner linalg_vecdot tensordot addmm addmv addbmm "
    "baddbmm addmm_activation int_mm scaled_mm scaled_mm_v2 scaled_addmm weight_int8pack_mm weight_int4pack_mm "
    "weight_int4pack_mm_for_cpu dyn_quant_matmul_4bit linalg_multi_dot chain_matmul "
    "sparse_mm sparse_addmm spmm dsmm smm hsmm hspmm sspaddmm saddmm",
    OpCode.EINSUM: "einsum",
    OpCode.ATTENTION: "scaled_dot_product_attention scaled_dot_product_attention_math flex_attention "
    "scaled_dot_product_flash_attention scaled_dot_product_flash_attention_for_cpu "
    "scaled_dot_product_efficient_attention scaled_dot_product_cudnn_attention",
    OpCode.ADD: "add radd iadd",
    OpCode.SUBTRACT: "sub subtract rsub isub",
    OpCode.MULTIPLY: "mul multiply rmul imul",
    OpCode.DIVIDE: "div divide rdiv idiv truediv rtruediv itruediv true_divide",
    OpCode.MAXIMUM: "maximum",
    OpCode.MINIMUM: "minimum",
    OpCode.WHERE: "where",
    OpCode.MASKED_FILL: "masked_fill",
    OpCode.CONCATENATE: "cat concat concatenate hstack vstack",
    OpCode.STACK: "stack",
    OpCode.POWER: "pow rpow ipow",
    OpCode.SQUARE: "square",
    OpCode.SQRT: "sqrt",
    OpCode.RSQRT: "rsqrt",
    OpCode.RECIPROCAL: "reciprocal",
    OpCode.NEGATE: "neg negative",
    OpCode.EXP: "exp",
    OpCode.LOG: "log",
    OpCode.ERF: "erf",
    OpCode.CLAMP: "clamp clip clamp_min clamp_max",
    OpCode.STOP_GRADIENT: "detach data",
    OpCode.IDENTITY: "identity",
    OpCode.COPY: "clone contiguous copy requires_grad tensor as_tensor new deepcopy",
    OpCode.CAST: "to type type_as float double half bfloat16 long int bool cpu cuda",
    OpCode.RESHAPE: "reshape view view_as reshape_as flatten unflatten squeeze unsqueeze ravel",
    OpCode.EXPAND: "expand expand_as broadcast_to broadcast_tensors",
    OpCode.REINTERPRET: "as_strided real imag view_as_real view_as_complex",
    OpCode.TILE: "repeat repeat_interleave tile",
    OpCode.TRANSPOSE: "transpose t T mT permute movedim moveaxis swapaxes swapdims channel_shuffle",
    OpCode.SLICE: "getitem narrow select slice",
    OpCode.SPLIT: "split chunk unbind split_with_sizes tensor_split",
    OpCode.GATHER: "gather index_select take_along_dim",
    OpCode.WRITE: "setitem set fill zero index_put index_copy scatter masked_scatter",
    OpCode.PAD: "pad constant_pad_nd",
    OpCode.ROLL: "roll",
    OpCode.FLIP: "flip",
    OpCode.UNFOLD: "unfold",
    OpCode.PACK: "pack_padded_sequence",
    OpCode.UNPACK: "pad_packed_sequence",
    OpCode.QUANTIZE: "quantize_per_tensor quantize_per_channel quantize_per_tensor_dynamic",
    OpCode.DEQUANTIZE: "dequantize",
    OpCode.CROSS_ENTROPY: "cross_entropy",
    OpCode.BINARY_CROSS_ENTROPY: "binary_cross_entropy binary_cross_entropy_with_logits",
    OpCode.NEGATIVE_LOG_LIKELIHOOD: "nll_loss",
    OpCode.MEAN_SQUARED_ERROR: "mse_loss",
    OpCode.KL_DIVERGENCE: "kl_div",
    OpCode.IF: "cond",
    OpCode.LOOP: "while_loop",
}
_OPCODES = {name: opcode for opcode, names in _FUNCTION_NAMES.items() for name in names.split()}

# Functions without an opcode that ATen's tags do not cover.
_FREE_NAMES = {
    "creation": "arange range linspace logspace empty empty_strided empty_permuted zeros ones full eye scalar_tensor "
    "asarray from_numpy frombuffer tril_indices triu_indices meshgrid cartesian_prod combinations one_hot complex "
    "polar vander linalg_vander fft_fftfreq fft_rfftfreq",
    "sampling": "bernoulli binomial cauchy exponential geometric log_normal multinomial poisson random gumbel_softmax "
    "standard_gamma sample_dirichlet native_dropout trunc_normal kaiming_uniform constant",
    "alias of an elementwise function": "absolute arccos arccosh arcsin arcsinh arctan arctan2 arctanh fix greater "
    "greater_equal less less_equal not_equal and or xor invert lshift rshift mod floordiv floor_divide expit psi "
    "gammaln gammainc gammaincc multigammaln ndtr pos",
    "elementwise": "isclose isin isreal tanhshrink threshold renorm embedding_renorm outer ger addr kron cross "
    "linalg_cross diff gradient fake_quantize_per_tensor_affine fake_quantize_per_channel_affine "
    "fused_moving_avg_obs_fake_quant weight_norm add_relu add_scalar mul_scalar batch_norm_relu native_batch_norm "
    "native_layer_norm native_group_norm",
    "reduction": "cumsum cumprod cummax cummin logcumsumexp median nanmedian nanmean quantile nanquantile mode "
    "kthvalue trace trapezoid trapz cumulative_trapezoid dist cosine_similarity pairwise_distance frobenius_norm "
    "norm_except_dim sum_to_size segment_reduce histc histogram bincount is_all_true is_any_true fractional_max_pool "
    "fractional_max_pool_with_indices fold grid_sampler upsample_nearest upsample_bilinear",
    "search": "sort argsort msort argwhere nonzero nonzero_static unique unique_consecutive bucketize searchsorted "
    "unravel_index",
    "indexing": "index index_add index_fill index_reduce scatter_add scatter_reduce select_scatter slice_scatter "
    "diagonal_scatter as_strided_scatter masked_select take put tril triu diag diag_embed diagflat fill_diagonal "
    "block_diag pad_sequence",
    "rearrangement": "H atleast column_stack dstack row_stack fliplr flipud rot90 reversed fft_fftshift fft_ifftshift "
    "resize resize_as unsafe_chunk unsafe_split unsafe_view native_channel_shuffle offsets lengths shape_as_tensor",
    "conversion": "byte char short cfloat cdouble chalf int_repr to_dense to_sparse to_sparse_coo to_sparse_csr "
    "to_sparse_csc to_padded_tensor coalesce sparse_mask sparse_coo_tensor sparse_csr_tensor sparse_csc_tensor "
    "pin_memory to_copy",
    "torchvision": "nms roi_align roi_pool ps_roi_align ps_roi_pool",
}
_FREE_FUNCTIONS = frozenset(name for names in _FREE_NAMES.values() for name in names.split())
_FREE_PATTERN = re.compile(r"(new|nested)_.*|.*_(like|loss|window)|[ri](floordiv|mod|and|or|xor|lshift|rshift)")


def _remove_rank(name: str) -> str:
    return re.sub(r"_?[123]d(?![a-z])", "", name)


def find_opcode(name: str) -> OpCode | None:
    """Return the opcode of the function `name`, if it has one."""
    return _OPCODES.get(_remove_rank(name))


def is_free_function(name: str) -> bool:
    """Return whether the function `name`, which has no opcode, is known to compute no sum of products."""
    name = name.removeprefix("special_")
    if _remove_rank(name) in _FREE_FUNCTIONS or _FREE_PATTERN.fullmatch(name):
        return True
    opcode = find_opcode(name)
    return opcode.is_free if opcode else is_tagged_free(name)
