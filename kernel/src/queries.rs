//! The requests that only ask: kernel info, completion, help, completeness and history.
//!
//! Clients leave fields out, so each has the default that the protocol gives it. The wire counts
//! code points, and the interpreter counts bytes.

use interpreter::{About, Completeness, HistoryQuery, Interpreter, PastEntry, Selection};
use jupyter_protocol::{
    CodeMirrorMode, CompleteReply, IsCompleteReply, IsCompleteRequest, KernelInfoReply,
    LanguageInfo, ReplyStatus,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::wire::PROTOCOL_VERSION;

pub fn kernel_info(about: About) -> KernelInfoReply {
    KernelInfoReply {
        status: ReplyStatus::Ok,
        protocol_version: PROTOCOL_VERSION.into(),
        implementation: about.name,
        implementation_version: about.version,
        language_info: LanguageInfo {
            version: about.language_version,
            mimetype: Some(about.media_type),
            file_extension: Some(about.file_extension),
            // CodeMirror's modes have the names of Pygments' lexers, without the version.
            codemirror_mode: Some(CodeMirrorMode::Simple(
                about.lexer.trim_end_matches(char::is_numeric).into(),
            )),
            pygments_lexer: Some(about.lexer),
            nbconvert_exporter: Some(about.language.clone()),
            name: about.language,
        },
        banner: about.banner,
        help_links: vec![],
        debugger: false,
        error: None,
    }
}

#[derive(Deserialize)]
pub struct AtCursor {
    code: String,
    cursor_pos: Option<usize>,
    detail_level: Option<u8>,
}

impl AtCursor {
    fn cursor(&self) -> usize {
        let character = self.cursor_pos.and_then(|count| self.code.char_indices().nth(count));
        character.map_or(self.code.len(), |(at, _)| at)
    }
}

pub fn complete(interpreter: &dyn Interpreter, request: AtCursor) -> CompleteReply {
    let found = interpreter.complete(&request.code, request.cursor());
    let count = |end| request.code.char_indices().take_while(|&(at, _)| at < end).count();
    CompleteReply {
        matches: found.candidates,
        cursor_start: count(found.span.start),
        cursor_end: count(found.span.end),
        metadata: Map::new(),
        status: ReplyStatus::Ok,
        error: None,
    }
}

pub fn inspect(interpreter: &dyn Interpreter, request: AtCursor) -> Value {
    let with_source = request.detail_level.is_some_and(|level| level > 0);
    let help = interpreter.inspect(&request.code, request.cursor(), with_source);
    let data = help.as_ref().map_or(json!({}), |text| json!({ "text/plain": text }));
    json!({ "status": "ok", "found": help.is_some(), "data": data, "metadata": {} })
}

pub fn is_complete(interpreter: &dyn Interpreter, request: IsCompleteRequest) -> IsCompleteReply {
    match interpreter.is_complete(&request.code) {
        Completeness::Complete => IsCompleteReply::complete(),
        Completeness::Incomplete { indent } => IsCompleteReply::incomplete(" ".repeat(indent)),
        Completeness::Invalid => IsCompleteReply::invalid(),
    }
}

#[derive(Deserialize)]
pub struct History {
    hist_access_type: Access,
    raw: Option<bool>,
    output: Option<bool>,
    session: Option<i64>,
    start: Option<usize>,
    stop: Option<usize>,
    n: Option<usize>,
    pattern: Option<String>,
    unique: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Access {
    Range,
    Tail,
    Search,
}

pub fn history(interpreter: &dyn Interpreter, request: History) -> Value {
    let selection = match request.hist_access_type {
        Access::Range => Selection::Range {
            session: request.session.unwrap_or(0),
            start: request.start.unwrap_or(1),
            stop: request.stop,
        },
        Access::Tail => Selection::Last(request.n.unwrap_or(10)),
        Access::Search => Selection::Search {
            pattern: request.pattern.unwrap_or_else(|| "*".into()),
            unique: request.unique.unwrap_or(false),
            limit: request.n,
        },
    };
    let with_output = request.output.unwrap_or(false);
    let query = HistoryQuery { selection, raw: request.raw.unwrap_or(true), with_output };
    let row = |PastEntry { session, number, code, output }| match with_output {
        true => json!([session, number, [code, output]]),
        false => json!([session, number, code]),
    };
    let rows: Vec<Value> = interpreter.history(&query).into_iter().map(row).collect();
    json!({ "status": "ok", "history": rows })
}
