//! Messages as ZeroMQ frames: routing, signature, four JSON parts and buffers.
//!
//! Of a request's header only the type is read. The header goes back as it came, as the parent
//! of each answer, so a client may leave fields out or add its own.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use chrono::{SubsecRound, Utc};
use hmac::{Hmac, KeyInit, Mac};
use interpreter::Json;
use jupyter_protocol::Header;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::ser::Error;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use sha2::Sha256;
use uuid::Uuid;

pub const PROTOCOL_VERSION: &str = "5.3";
const DELIMITER: &[u8] = b"<IDS|MSG>";
const EMPTY: &str = "{}";
const SIGNATURES_REMEMBERED: usize = 1 << 16;

/// Who asked, and with which header.
#[derive(Debug, PartialEq, Eq)]
pub struct Origin {
    pub route: Vec<Bytes>,
    pub header: String,
}

#[derive(Debug)]
pub struct Request {
    pub origin: Arc<Origin>,
    pub kind: String,
    pub metadata: Json,
    content: String,
    pub buffers: Vec<Bytes>,
}

impl Request {
    pub fn content<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&self.content)
    }
}

/// A message that has yet to get its header and signature.
pub struct Draft {
    pub kind: String,
    pub content: Bytes,
    pub metadata: Bytes,
    pub buffers: Vec<Bytes>,
}

impl Draft {
    pub fn new(kind: &str, content: &impl Serialize) -> Self {
        let content = serde_json::to_vec(content).unwrap_or_else(|error| {
            crate::log::line(format_args!("cannot write a {kind} message: {error}"));
            EMPTY.into()
        });
        Self { kind: kind.into(), content: content.into(), metadata: EMPTY.into(), buffers: vec![] }
    }
}

/// Serializes as the JSON that it holds.
pub struct Verbatim(pub Json);

impl Serialize for Verbatim {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_str(&self.0.0).map_err(S::Error::custom)?;
        raw.serialize(serializer)
    }
}

#[derive(Clone)]
pub struct Signer {
    /// An empty key turns signatures off.
    mac: Option<Hmac<Sha256>>,
    session: Arc<str>,
}

impl Signer {
    pub fn new(key: &str) -> Self {
        let mac = Hmac::new_from_slice(key.as_bytes()).ok().filter(|_| !key.is_empty());
        Self { mac, session: Uuid::new_v4().to_string().into() }
    }

    pub fn frames(&self, route: &[Bytes], parent: Option<&Origin>, draft: Draft) -> Vec<Bytes> {
        let header = Header {
            msg_id: Uuid::new_v4().to_string(),
            username: "kernel".into(),
            session: self.session.to_string(),
            // Python's clients read no finer times.
            date: Utc::now().trunc_subsecs(6),
            msg_type: draft.kind,
            version: PROTOCOL_VERSION.into(),
        };
        let header = serde_json::to_vec(&header).expect("a header is only text").into();
        let parent = parent.map_or(EMPTY.into(), |origin| origin.header.clone().into());
        let parts = [header, parent, draft.metadata, draft.content];
        let digest = self.digest(&parts).map(|mac| mac.finalize().into_bytes());
        let signature: String = digest.iter().flatten().map(|byte| format!("{byte:02x}")).collect();
        let envelope = route.iter().cloned().chain([DELIMITER.into(), signature.into()]);
        envelope.chain(parts).chain(draft.buffers).collect()
    }

    fn digest(&self, parts: &[Bytes]) -> Option<Hmac<Sha256>> {
        let mut mac = self.mac.clone()?;
        parts.iter().for_each(|part| mac.update(part));
        Some(mac)
    }
}

/// Checks and opens incoming messages.
pub struct Reader {
    signer: Signer,
    /// Recent signatures, so that a recorded message cannot be played again.
    seen: HashSet<[u8; 32]>,
    oldest_first: VecDeque<[u8; 32]>,
}

impl Reader {
    pub fn new(signer: Signer) -> Self {
        Self { signer, seen: HashSet::new(), oldest_first: VecDeque::new() }
    }

    pub fn read(&mut self, frames: &[Bytes]) -> Result<Request, String> {
        #[derive(Deserialize)]
        struct Kind {
            msg_type: String,
        }

        let delimiter = frames.iter().position(|frame| frame == DELIMITER);
        let (route, rest) = frames.split_at(delimiter.ok_or("it has no <IDS|MSG> frame")?);
        let [_, signature, header, parent, metadata, content, buffers @ ..] = rest else {
            return Err("it has too few frames".into());
        };
        self.verify(signature, &rest[2..6])?;
        let header = object("header", header)?;
        object("parent header", parent)?;
        let Kind { msg_type } =
            serde_json::from_str(&header).map_err(|error| format!("in its header: {error}"))?;
        Ok(Request {
            origin: Arc::new(Origin { route: route.to_vec(), header }),
            kind: msg_type,
            metadata: Json(object("metadata", metadata)?),
            content: object("content", content)?,
            buffers: buffers.to_vec(),
        })
    }

    fn verify(&mut self, signature: &[u8], parts: &[Bytes]) -> Result<(), &'static str> {
        let Some(mac) = self.signer.digest(parts) else { return Ok(()) };
        let digest = from_hex(signature).filter(|digest| mac.verify_slice(digest).is_ok());
        let digest = digest.ok_or("its signature is wrong")?;
        if !self.seen.insert(digest) {
            return Err("its signature has been used before");
        }
        self.oldest_first.push_back(digest);
        if self.seen.len() > SIGNATURES_REMEMBERED
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.seen.remove(&oldest);
        }
        Ok(())
    }
}

fn from_hex(text: &[u8]) -> Option<[u8; 32]> {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|value| value as u8);
    let bytes = text.chunks(2).map(|pair| Some(digit(pair[0])? * 16 + digit(*pair.get(1)?)?));
    bytes.collect::<Option<Vec<u8>>>()?.try_into().ok()
}

fn object(part: &str, frame: &[u8]) -> Result<String, String> {
    let text = str::from_utf8(frame).map_err(|_| format!("its {part} is not UTF-8"))?.trim();
    match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) if text.starts_with('{') => Ok(text.to_owned()),
        Ok(_) if text == "null" => Ok(EMPTY.to_owned()),
        Ok(_) => Err(format!("its {part} is not a JSON object")),
        Err(error) => Err(format!("its {part} is not JSON: {error}")),
    }
}
