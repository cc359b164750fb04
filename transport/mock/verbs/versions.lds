IBVERBS_1.0 { global: ibv_*_comp_channel; };
IBVERBS_1.1 {
  global:
    ibv_*_device; ibv_*_device_list; ibv_get_device_name; ibv_query_port; ibv_query_gid;
    ibv_query_pkey; ibv_*_pd; ibv_reg_mr; ibv_dereg_mr; ibv_*_cq; ibv_*_cq_event*; ibv_*_qp;
    ibv_*_ah; ibv_wc_status_str;
};
IBVERBS_1.8 { global: ibv_reg_mr_iova*; };
IBVERBS_1.12 { global: ibv_reg_dmabuf*; local: *; };
