"""The members that programs may expect of `Tensor` and `Cell`, whether we have them or not."""

TENSOR = """
H T abs absolute acos acosh add add_ addbmm addcdiv addcmul addmm addmm_ addmv addr adjoint all
allclose amax amin aminmax angle any approximate_equal arccos arccosh arcsin arcsinh arctan arctan2
arctanh argmax argmax_with_value argmin argmin_with_value argsort argwhere asin asinh asnumpy
assign_value astype atan atan2 atanh baddbmm bernoulli bernoulli_ bfloat16 bincount bitwise_and
bitwise_left_shift bitwise_not bitwise_or bitwise_right_shift bitwise_xor bmm bool broadcast_to byte
cauchy ceil cholesky cholesky_inverse cholesky_solve choose chunk clamp clamp_ clip clone col2im
conj contiguous copy copy_ copysign cos cosh count_nonzero cov cross cummax cummin cumprod cumsum
data data_ptr deg2rad det device diag diagflat diagonal diagonal_scatter diff digamma dim div div_
divide dot double dsplit dtype eigvals eq equal erf erfc erfinv erfinv_ exp exp_ expand expand_as
expand_dims expm1 exponential_ fill fill_ fill_diagonal fill_diagonal_ fills flatten flip fliplr
flipud float float_power floor floor_ floor_divide floor_divide_ fmax fmin fmod fold frac
from_dlpack from_numpy gather gather_elements gather_nd gcd ge geqrf ger greater greater_equal gt
half hardshrink has_init heaviside histc hsplit hypot i0 igamma igammac imag index_add index_add_
index_copy_ index_fill index_fill_ index_put index_put_ index_select init_data inner inplace_update
int inv inverse invert is_complex is_contiguous is_floating_point is_meta is_pinned is_shared
is_signed isclose isfinite isinf isnan isneginf isposinf isreal item itemset itemsize kthvalue lcm
ldexp le lerp less less_equal lgamma log log10 log1p log2 log_ log_matrix_determinant log_normal
logaddexp logaddexp2 logcumsumexp logdet logical_and logical_not logical_or logical_xor logit
logsumexp long lstsq lt lu_solve mH mT masked_fill masked_fill_ masked_scatter masked_scatter_
masked_select matmul matrix_determinant matrix_power max maximum mean median min minimum mm move_to
moveaxis movedim msort mul mul_ multinomial multiply mvlgamma nan_to_num nanmean nanmedian
nanquantile nansum narrow nbytes ndim ndimension ne neg negative nelement new_empty new_full
new_ones new_zeros nextafter nonzero norm normal_ not_equal numel numpy offload orgqr ormqr outer
permute pin_memory positive pow prod ptp put_ qr quantile rad2deg random_ random_categorical ravel
real reciprocal register_hook remainder remainder_ renorm repeat repeat_interleave requires_grad_
reshape reshape_as resize reverse reverse_sequence roll rot90 round rsqrt scatter scatter_
scatter_add scatter_add_ scatter_div scatter_max scatter_min scatter_mul scatter_sub searchsorted
select select_scatter set_ set_const_arg set_dtype sgn shape short sigmoid sigmoid_ sign sign_
signbit sin sinc sinh size slice_scatter slogdet soft_shrink softmax sort split sqrt square squeeze
std storage storage_offset stride strides sub sub_ subtract sum sum_to_size svd swapaxes swapdims t
take tan tanh tanh_ tensor_split tile to to_ to_coo to_csr to_dlpack tolist top_k topk trace
transpose triangular_solve tril triu true_divide trunc type type_as unbind unfold uniform uniform_
unique unique_consecutive unique_with_pad unsorted_segment_max unsorted_segment_min
unsorted_segment_prod unsqueeze untyped_storage value var view view_as vsplit where xdivy xlogy
zero_
"""

CELL = """
add_flags add_flags_recursive apply bprop_debug buffers cast_inputs cell_type cells cells_and_names
check_names check_names_and_refresh_name cls_name compile compile_and_run construct extend_repr
generate_scope get_buffer get_extra_state get_flags get_func_graph_proto get_inputs
get_mixed_precision_type get_parameters get_scope get_sub_cell has_bprop init_parameters_data
insert_child_to_cell insert_param_to_cell jit_config_dict load_state_dict mixed_precision_type
name_cells named_buffers offload parallel_parameter_merge_net_dict parallel_parameter_name_list
param_prefix parameter_layout_dict parameters_and_names parameters_broadcast_dict parameters_dict
phase pipeline_segment pipeline_stage recompute register_backward_hook register_backward_pre_hook
register_buffer register_forward_hook register_forward_pre_hook register_load_state_dict_post_hook
register_load_state_dict_pre_hook register_parameter_forward_hook register_saved_tensors_hooks
register_state_dict_post_hook register_state_dict_pre_hook remove_redundant_parameters requires_grad
run_construct set_boost set_broadcast_flag set_comm_fusion set_data_parallel set_extra_state
set_grad set_inputs set_jit_config set_mixed_precision_type set_train shard state_dict to to_empty
to_float trainable_params training untrainable_params update_cell_prefix update_cell_type
update_parameters_name
"""
