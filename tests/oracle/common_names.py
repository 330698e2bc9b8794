"""The module paths and the names that programs use most, by what holds them."""

MODULES = """
amp common common.api common.dtype common.initializer common.parameter common.tensor communication
communication._comm_helper communication.management context dataset dataset.config dataset.text
dataset.transforms dataset.transforms.c_transforms dataset.transforms.py_transforms dataset.vision
dataset.vision.c_transforms dataset.vision.py_transforms dtype mindrecord mint mint.nn nn nn.cell
nn.layer.conv nn.layer.normalization nn.layer.pooling nn.loss nn.loss.loss nn.metrics nn.optim
nn.optim.momentum nn.optim.optimizer nn.wrap.cell_wrapper nn.wrap.loss_scale numpy ops ops.composite
ops.functional ops.operations ops.operations._grad_ops ops.operations._inner_ops
ops.operations.array_ops ops.operations.comm_ops parallel parallel._auto_parallel_context
parallel._cost_model_context parallel._utils train train.amp train.callback train.loss_scale_manager
train.metrics train.model train.serialization _checkparam
"""

_NAMES = {
    "": """
        GRAPH_MODE PYNATIVE_MODE Parameter ParameterTuple RowTensor STRICT Tensor bfloat16 bool_
        dtype export float16 float32 float64 get_context grad int16 int32 int64 int8 jit load
        load_checkpoint load_param_into_net ms_function save_checkpoint set_algo_parameters
        set_context set_device set_dump set_seed uint16 uint32 uint64 uint8 value_and_grad
    """,
    "context": "ParallelMode reset_auto_parallel_context set_auto_parallel_context set_context",
    ":Tensor": """
        T all any argmax argsort asnumpy astype chunk copy dtype expand_dims flatten flip from_numpy
        gather init_data item itemset itemsize log max mean min nbytes ndim numpy repeat reshape
        shape size split sqrt squeeze strides sum swapaxes tolist transpose var view
    """,
    ":Parameter": "value",
    "nn:Cell": """
        construct get_parameters parallel_parameter_merge_net_dict parameters_and_names
        set_auto_parallel set_train to_float trainable_params
    """,
    "ops:Primitive": "add_prim_attr set_strategy shard",
    "ops": """
        ACos Abs Add AddN AllReduce ArgMaxWithValue ArgMinWithValue Argmax Asin Assign AssignAdd
        Atan Atan2 BatchMatMul BiasAdd BroadcastTo Cast Concat Conv2D Cos Cosh CumSum DType Div
        Dropout Elu EmbeddingLookup Equal Exp ExpandDims Fill Floor FloorDiv FloorMod Gather GatherD
        GatherNd GeLU GradOperation Greater GreaterEqual HookBackward HyperMap IsFinite IsNan
        L2Normalize LayerNorm Less LessEqual Log LogSoftmax LogicalAnd LogicalNot LogicalOr Map
        MatMul MaxPoolWithArgmax Maximum Minimum Mod Mul Neg NotEqual OneHot OnesLike PReLU Partial
        Pow PrimitiveWithInfer ReLU ReLU6 RealDiv Reciprocal ReduceAll ReduceAny ReduceMax
        ReduceMean ReduceMin ReduceProd ReduceSum Reshape ResizeBilinear Round ScatterAdd ScatterDiv
        ScatterMax ScatterMin ScatterMul ScatterNd ScatterNdAdd ScatterNdUpdate ScatterSub
        ScatterUpdate Select Shape Sigmoid SigmoidCrossEntropyWithLogits Sign Sin Sinh Slice Softmax
        SoftmaxCrossEntropyWithLogits Softplus Sort SparseSoftmaxCrossEntropyWithLogits Split Sqrt
        Square Squeeze Stack StandardNormal StridedSlice Sub Tan Tanh TensorAdd Tile TopK Transpose
        Unique UnsortedSegmentSum Unstack ZerosLike

        amax binary_cross_entropy_with_logits bmm cast concat cos cross_entropy cumsum depend dot
        equal exp expand_dims gather gelu less log_softmax logsumexp matmul maximum minimum mul
        one_hot ones ones_like pad partial permute pow prim_attr_register relu reshape
        scalar_to_array select shape sigmoid sin softmax split sqrt stack standard_normal
        stop_gradient sum tanh tile topk transpose uniform unstack where zeros zeros_like
    """,
    "ops.composite": "grad_all",
    "ops.operations.comm_ops": "_VirtualDataset",
    "ops.operations._grad_ops": "BiasAddGrad LayerNormGrad ReluGrad SigmoidGrad TanhGrad",
    "numpy": "arange full unique where",
    "mint": "randn",
    "nn": """
        Adam AdamWeightDecay AvgPool2d BCELoss BCEWithLogitsLoss BatchNorm1d BatchNorm2d Cell
        CellList Conv2d Conv2dTranspose CrossEntropyLoss Dense Dropout Embedding FTRL Flatten
        ForwardValueAndGrad GELU GraphCell GroupNorm Identity L1Loss LSTM Lamb LayerNorm LazyAdam
        LeakyReLU LossBase MSELoss MaxPool2d Momentum Optimizer PReLU Pad PipelineCell RMSProp ReLU
        ReLU6 SGD SequentialCell SiLU Sigmoid SmoothL1Loss Softmax SoftmaxCrossEntropyWithLogits
        Tanh TrainOneStepCell TrainOneStepWithLossScaleCell WithLossCell cosine_decay_lr
    """,
    "nn.wrap.cell_wrapper": "_VirtualDatasetCell",
    "common.initializer": "HeUniform Normal One TruncatedNormal Uniform XavierUniform initializer",
    "dataset": """
        Cifar10Dataset FashionMnistDataset GeneratorDataset ImageFolderDataset MindDataset
        MnistDataset NumpySlicesDataset
    """,
    "dataset:Dataset": """
        batch create_dict_iterator create_tuple_iterator get_dataset_size map repeat shuffle
    """,
    "dataset.config": "set_seed",
    "dataset.text": "Lookup Vocab",
    "dataset.transforms": "PadEnd TypeCast",
    "dataset.vision": """
        CenterCrop Decode HWC2CHW Inter Normalize RandomColorAdjust RandomCrop
        RandomCropDecodeResize RandomHorizontalFlip Rescale Resize ToPIL ToTensor
    """,
    "mindrecord": "FileWriter",
    "train": """
        Accuracy Callback CheckpointConfig LossMonitor Metric Model ModelCheckpoint TimeMonitor
        Top1CategoricalAccuracy Top5CategoricalAccuracy
    """,
    "amp": """
        DynamicLossScaleManager DynamicLossScaler FixedLossScaleManager all_finite
        auto_mixed_precision build_train_network
    """,
    "common.api": "_cell_graph_executor _executor",
    "common.api:_cell_graph_executor": "_get_num_parallel_ops _get_shard_strategy compile",
    "communication.management": "init",
    "communication.management:GlobalComm": "CHECK_ENVS",
    "parallel._utils": "_reset_op_id",
    "parallel._auto_parallel_context": "auto_parallel_context",
    "parallel._cost_model_context": "reset_cost_model_context set_cost_model_context",
    "_checkparam": "Rel Validator",
}
# The module, the class or object within it if there is one, and the name.
NAMES = [
    (*holder.partition(":")[::2], name)
    for holder, names in _NAMES.items()
    for name in names.split()
]

# Why a name has no row in the differential suite.
_NOT_COMPARED = {
    "MindSpore 2.10 has removed it": """
        Rel ResizeBilinear TensorAdd Validator _executor grad_all ms_function set_auto_parallel
        set_strategy
    """,
    "MindSpore 2.10 cannot run it on a CPU": "TrainOneStepWithLossScaleCell randn scalar_to_array",
    "MindSpore shards and communicates only on accelerators": """
        AllReduce CHECK_ENVS PipelineCell _VirtualDataset _VirtualDatasetCell _get_num_parallel_ops
        _get_shard_strategy _reset_op_id init
    """,
}
NOT_COMPARED = {name: why for why, names in _NOT_COMPARED.items() for name in names.split()}
