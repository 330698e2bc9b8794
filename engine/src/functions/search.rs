//! Reads the cluster and the search's settings from the parallel context.

use devices::{Real, Result, error};
use eager::{Cluster, Search, SearchMode};
use serde_json::Value as Json;

pub fn settings(all: &Json) -> Result<Search> {
    let lacks = |key: &str| error!(Value, "the setting '{key}' is missing or out of range");
    let flag = |key: &str| all[key].as_bool().ok_or_else(|| lacks(key));
    let number = |record: &Json, key: &str| record[key].as_f64().ok_or_else(|| lacks(key));
    let figure = |key: &str| number(&all["cluster"], key);
    let capacity = "device_memory_capacity";
    let has_capacity =
        all["given"].as_array().is_some_and(|given| given.contains(&capacity.into()));
    let cluster = Cluster {
        flops: Real(figure("flops")?),
        memory: if has_capacity { number(all, capacity)? } else { figure("memory")? } as u64,
        memory_bandwidth: Real(figure("memory_bandwidth")?),
        bandwidth: Real(figure("bandwidth")?),
        host_bandwidth: Real(figure("host_bandwidth")?),
        latency: Real(figure("latency")?),
        ranks_per_host: (figure("ranks_per_host")? as usize).max(1),
    };
    let if_enabled = |switch: &str, key: &str| flag(switch)?.then(|| number(all, key)).transpose();
    let alignment = if_enabled("tensor_slice_align_enable", "tensor_slice_align_size")?;
    Ok(Search {
        mode: SearchMode::from_name(all["search_mode"].as_str().unwrap_or_default())?,
        propagates: flag("sharding_propagation")?,
        cluster,
        uses_all_ranks: flag("fully_use_devices")?,
        elementwise_follows: flag("elementwise_op_strategy_follow")?,
        alignment: alignment.map_or(1, |size| size as usize),
        tolerance: Real(if_enabled("enable_algo_approxi", "algo_approxi_epsilon")?.unwrap_or(0.0)),
    })
}
