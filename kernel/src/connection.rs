//! Reads a connection file, and refuses one that the kernel could not follow to the letter.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use jupyter_protocol::{ConnectionInfo, Transport};
use serde::Deserialize;
use serde_json::{Map, Value};

pub fn read(path: &Path) -> io::Result<ConnectionInfo> {
    let read = || {
        let file = File::open(path).map_err(|error| error.to_string())?;
        let fields = serde_json::from_reader(BufReader::new(file))
            .map_err(|error| format!("it is not a JSON object: {error}"))?;
        check(fields)
    };
    read().map_err(|why| {
        io::Error::other(format!("cannot use the connection file '{}': {why}", path.display()))
    })
}

fn check(fields: Map<String, Value>) -> Result<ConnectionInfo, String> {
    let ports = ["shell_port", "iopub_port", "stdin_port", "control_port", "hb_port"];
    for (name, value) in ports.iter().filter_map(|name| fields.get_key_value(*name)) {
        if !value.as_u64().is_some_and(|port| (1..=65535).contains(&port)) {
            return Err(format!("{name} must be from 1 to 65535, but is {value}"));
        }
    }
    if fields.get("curve_secretkey").is_some_and(|key| !key.is_null()) {
        return Err("it asks for CurveZMQ encryption, which this kernel lacks".into());
    }
    let mut info =
        ConnectionInfo::deserialize(Value::Object(fields)).map_err(|error| error.to_string())?;
    if !info.key.is_empty() && info.signature_scheme != "hmac-sha256" {
        let scheme = info.signature_scheme;
        return Err(format!("signature_scheme must be \"hmac-sha256\", but is {scheme:?}"));
    }
    if info.ip.is_empty() {
        return Err("ip is empty".into());
    }
    if info.transport == Transport::TCP && info.ip == "*" {
        info.ip = "0.0.0.0".into();
    }
    Ok(info)
}
