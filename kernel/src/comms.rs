//! Comm messages to and from the wire, and the list of comms that are open.

use std::collections::HashMap;

use interpreter::{Comm, CommAction, Json};
use jupyter_protocol::{CommId, CommInfo, CommInfoReply, ReplyStatus};
use parking_lot::Mutex;
use serde::de::Error;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::wire::{Draft, Request, Verbatim};

#[derive(Default)]
pub struct Comms {
    targets: Mutex<HashMap<String, String>>,
}

#[derive(Serialize, Deserialize)]
struct Content<Data> {
    comm_id: String,
    data: Option<Data>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target_module: Option<String>,
}

impl Comms {
    pub fn incoming(&self, request: &Request) -> serde_json::Result<Comm> {
        let content: Content<Box<RawValue>> = request.content()?;
        let action = match request.kind.as_str() {
            "comm_open" => CommAction::Open {
                target: content
                    .target_name
                    .ok_or_else(|| serde_json::Error::missing_field("target_name"))?,
                module: content.target_module,
            },
            "comm_close" => CommAction::Close,
            _ => CommAction::Send,
        };
        let comm = Comm {
            id: content.comm_id,
            action,
            data: Json(content.data.as_deref().map_or("{}", RawValue::get).to_owned()),
            metadata: request.metadata.clone(),
            buffers: request.buffers.iter().map(|buffer| buffer.to_vec()).collect(),
        };
        self.track(&comm);
        Ok(comm)
    }

    pub fn outgoing(&self, comm: Comm) -> Draft {
        self.track(&comm);
        let (kind, target_name, target_module) = match comm.action {
            CommAction::Open { target, module } => ("comm_open", Some(target), module),
            CommAction::Send => ("comm_msg", None, None),
            CommAction::Close => ("comm_close", None, None),
        };
        let data = Some(Verbatim(comm.data));
        Draft {
            metadata: comm.metadata.0.into(),
            buffers: comm.buffers.into_iter().map(Into::into).collect(),
            ..Draft::new(kind, &Content { comm_id: comm.id, data, target_name, target_module })
        }
    }

    pub fn info(&self, only: Option<&str>) -> CommInfoReply {
        let targets = self.targets.lock();
        let comms = targets
            .iter()
            .filter(|(_, target)| only.is_none_or(|only| only == *target))
            .map(|(id, target)| (CommId(id.clone()), CommInfo { target_name: target.clone() }));
        CommInfoReply { status: ReplyStatus::Ok, comms: comms.collect(), error: None }
    }

    fn track(&self, comm: &Comm) {
        match &comm.action {
            CommAction::Open { target, .. } => {
                self.targets.lock().insert(comm.id.clone(), target.clone());
            }
            CommAction::Close => _ = self.targets.lock().remove(&comm.id),
            CommAction::Send => {}
        }
    }
}
