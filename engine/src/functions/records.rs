//! Reads and writes MindRecord files. Bytes cross as `UInt8` tensors.

use std::io::{self, BufReader};
use std::path::Path;

use devices::{DType, Element, Result, Scalar, bail, error};
use formats::mindrecord::{Cell, Pages, Place, Row, Schema, Shard};

use super::services::record;
use super::{Function, function};
use crate::dataset::{file_error, parse};
use crate::{Arg, Call};

pub const FUNCTIONS: &[Function] = &[
    function("open_records", "path", open),
    function("read_records", "path schema starts", read),
    function("spool_records", "schema rows", spool),
    function("write_records", "paths header spools", write),
];

fn tensor<T: Element>(call: &Call, shape: &[usize], values: &[T]) -> Result<Arg> {
    call.give(call.session.value(call.session.machine().array(shape, values)?))
}

fn schema(call: &Call, at: usize) -> Result<Schema> {
    Schema::new(&record(call, at)?).map_err(|fault| error!(Value, "{fault}"))
}

/// Gives the header, and where each row's two parts start.
fn open(call: &Call) -> Result<Arg> {
    let path = Path::new(call.text(0)?);
    let Shard { header, rows } = parse(call.session.runtime(), path, |mut x| Shard::open(&mut x))?;
    let starts = tensor(call, &[rows.len(), 2], rows.as_flattened())?;
    Ok(Arg::List(vec![Arg::Text(header.to_string()), starts]))
}

/// Gives a list of cells for each pair of `starts`.
fn read(call: &Call) -> Result<Arg> {
    let (path, schema) = (Path::new(call.text(0)?), schema(call, 1)?);
    let starts: Vec<u64> = call.ints(2)?.into_iter().map(|start| start as u64).collect();
    let rows = parse(call.session.runtime(), path, |mut file| {
        let row = |&starts: &[u64; 2]| Row::read(&mut file, starts)?.decode(&schema);
        starts.as_chunks().0.iter().map(row).collect::<io::Result<Vec<_>>>()
    })?;
    let cell = |cell: Cell| match cell {
        Cell::Int(int) => Ok(Arg::Scalar(int.into())),
        Cell::Float(float) => Ok(Arg::Scalar(float.into())),
        Cell::Text(text) => Ok(Arg::Text(text)),
        Cell::Bytes(bytes) => tensor(call, &[bytes.len()], &bytes),
    };
    let row = |cells: Vec<Cell>| cells.into_iter().map(cell).collect::<Result<_>>().map(Arg::List);
    rows.into_iter().map(row).collect::<Result<_>>().map(Arg::List)
}

/// Gives the bytes that stand for `rows` in a spool.
fn spool(call: &Call) -> Result<Arg> {
    let cell = |arg: &Arg| match arg {
        Arg::Scalar(Scalar::Int(int)) => Ok(Cell::Int(*int)),
        Arg::Scalar(Scalar::Float(float)) => Ok(Cell::Float(float.0)),
        Arg::Text(text) => Ok(Cell::Text(text.clone())),
        Arg::Tensor(bytes) if bytes.ty().dtype == DType::UInt8 => {
            let array = call.session.fetch(bytes, "writes a tensor to a file")?;
            let (array, count) = (call.session.machine().duplicate(&array)?, bytes.ty().count());
            // SAFETY: the copy is contiguous, on the host, and has `count` bytes.
            let bytes = unsafe { std::slice::from_raw_parts(array.operand().first::<u8>(), count) };
            Ok(Cell::Bytes(bytes.to_vec()))
        }
        other => bail!(Type, "a row cannot hold {}", other.kind()),
    };
    let (schema, mut spool) = (schema(call, 0)?, Vec::new());
    for row in call.args[1].items() {
        let cells = row.items().iter().map(cell).collect::<Result<Vec<_>>>()?;
        Row::encode(&schema, &cells).map_err(|fault| error!(Value, "{fault}"))?.spool(&mut spool);
    }
    tensor(call, &[spool.len()], &spool)
}

/// Lays each spool's rows out as a file. Gives, for each file and row, the raw page, the start and
/// the end in it, and the same for the blob. MindSpore wants all shards to have the same sizes.
fn write(call: &Call) -> Result<Arg> {
    let paths = |at: usize| {
        let texts = call.args[at].items().iter();
        texts.filter_map(|x| if let Arg::Text(path) = x { Some(Path::new(path)) } else { None })
    };
    let (runtime, common) = (call.session.runtime(), record(call, 1)?);
    let mut fitting = 0;
    for spool in paths(2) {
        fitting = fitting.max(parse(runtime, spool, |mut x| Pages::fitting_size(&mut x))?);
    }
    let (page_bytes, mut shards) = (common["page_size"].as_u64().unwrap_or(fitting), Vec::new());
    let open = |spool| runtime.files().open(spool).map(BufReader::new);
    for (path, spool) in paths(0).zip(paths(2)) {
        let failed = |cause| file_error("write", path, cause);
        let pages = Pages::new(&mut open(spool)?, page_bytes).map_err(failed)?;
        shards.push((path, spool, pages.header(&common, shards.len()).map_err(failed)?, pages));
    }
    let fitting = shards.iter().map(|(_, _, header, _)| Pages::header_size(header)).max();
    let header_bytes = common["header_size"].as_u64().or(fitting).unwrap_or_default();
    let mut indices = Vec::new();
    for (path, spool, header, pages) in shards {
        runtime.files().write(path, true, &mut |file| {
            let written = pages.write(header.clone(), header_bytes, &mut open(spool)?, file);
            written.map_err(|cause| file_error("write", path, cause))
        })?;
        let places = pages.places.iter().flat_map(|Place { raw_page, raw, blob_page, blob }| {
            [*raw_page as u64, raw.start, raw.end, *blob_page as u64, blob.start, blob.end]
        });
        indices.push(tensor(call, &[pages.places.len(), 6], &places.collect::<Vec<_>>())?);
    }
    Ok(Arg::List(indices))
}
