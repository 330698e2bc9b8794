//! Where the rows of one file lie.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use serde_json::{Value as Json, json};

use super::{Row, Schema};
use crate::unpack::invalid;

const VERSION: &str = "3.0";
/// MindSpore's bounds.
const HEADER_BYTES: Range<u64> = 1 << 14..(1 << 27) + 1;
const PAGE_BYTES: Range<u64> = 1 << 15..(1 << 28) + 1;
const USUAL_PAGE_BYTES: u64 = 1 << 25;

/// A file that is open for reading.
pub struct Shard {
    pub header: Json,
    /// Where each row's raw part and blob part start in the file.
    pub rows: Vec<[u64; 2]>,
}

/// A row's entry in the index. The ranges lie within pages, and include the lengths.
pub struct Place {
    pub raw_page: usize,
    pub raw: Range<u64>,
    /// It is the number of the row's group too.
    pub blob_page: usize,
    pub blob: Range<u64>,
}

/// The rows of a new file, dealt to pages: first the blob pages, and then the raw ones.
pub struct Pages {
    pub places: Vec<Place>,
    page_bytes: u64,
}

fn read_length(file: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 8];
    file.read_exact(&mut bytes).map_err(|_| invalid("it is cut off"))?;
    Ok(u64::from_le_bytes(bytes))
}

/// Memory grows with what is really there, whatever the length claims.
fn read_part(file: &mut impl Read) -> io::Result<Vec<u8>> {
    let (length, mut part) = (read_length(file)?, Vec::new());
    file.take(length).read_to_end(&mut part)?;
    if part.len() as u64 == length { Ok(part) } else { Err(invalid("it is cut off")) }
}

impl Row {
    pub fn read(file: &mut (impl Read + Seek), [raw, blob]: [u64; 2]) -> io::Result<Self> {
        let mut part = |start| file.seek(SeekFrom::Start(start)).and_then(|_| read_part(file));
        Ok(Self { raw: part(raw)?, blob: part(blob)? })
    }

    /// The two parts, each after its length, as they wait in a spool for [`Pages`].
    pub fn spool(&self, spool: &mut Vec<u8>) {
        for part in [&self.raw, &self.blob] {
            spool.extend((part.len() as u64).to_le_bytes());
            spool.extend(part);
        }
    }
}

/// Where each part starts in `range` of the file, and then where the last one ends.
fn boundaries(file: &mut (impl Read + Seek), range: Range<u64>) -> io::Result<Vec<u64>> {
    let mut found = vec![file.seek(SeekFrom::Start(range.start))?];
    while let Some(&start) = found.last().filter(|&&start| start < range.end) {
        let length = read_length(file)?;
        let end = (start + 8).checked_add(length).filter(|&end| end <= range.end);
        found.push(end.ok_or_else(|| invalid("a row reaches past its page"))?);
        file.seek_relative(length as i64)?;
    }
    Ok(found)
}

impl Shard {
    pub fn open(file: &mut (impl Read + Seek)) -> io::Result<Self> {
        let foreign = || invalid("it is not a MindRecord file, or it is encrypted or damaged");
        let length = read_length(file).ok().filter(|&length| length < HEADER_BYTES.end);
        let header: Json = serde_json::from_reader(file.take(length.ok_or_else(foreign)?))
            .map_err(|_| foreign())?;
        if header["version"] != VERSION {
            return Err(invalid(format!("its version is {}, not {VERSION}", header["version"])));
        }
        Schema::new(&header["schema"][0]["schema"])?;
        let size = file.seek(SeekFrom::End(0))?;
        let range = |page: &Json| {
            let skipped = page["page_id"].as_u64()?.checked_mul(header["page_size"].as_u64()?)?;
            let start = skipped.checked_add(header["header_size"].as_u64()?)?;
            Some(start..start.checked_add(page["page_size"].as_u64()?)?)
        };
        let mut starts = |kind: &str| {
            let pages = header["page"].as_array().into_iter().flatten();
            let mut pages: Vec<_> = pages.filter(|page| page["page_type"] == kind).collect();
            pages.sort_by_key(|page| page["page_type_id"].as_u64());
            let (mut starts, mut unclaimed) = (Vec::new(), size);
            for page in pages {
                let range = range(page).ok_or_else(foreign)?;
                unclaimed = unclaimed.checked_sub(range.end - range.start).ok_or_else(foreign)?;
                if range.end > size && !range.is_empty() {
                    return Err(invalid("it is cut off"));
                }
                starts.extend(boundaries(file, range)?);
                starts.pop();
            }
            Ok(starts)
        };
        let (raws, blobs) = (starts("RAW_DATA")?, starts("BLOB_DATA")?);
        if raws.len() != blobs.len() {
            return Err(invalid("its pages disagree about the count of rows"));
        }
        Ok(Self { rows: raws.into_iter().zip(blobs).map(Into::into).collect(), header })
    }
}

fn part_lengths(spool: &mut (impl Read + Seek)) -> io::Result<Vec<u64>> {
    let size = spool.seek(SeekFrom::End(0))?;
    Ok(boundaries(spool, 0..size)?.windows(2).map(|ends| ends[1] - ends[0]).collect())
}

impl Pages {
    /// The smallest size of page with which a file has few of them.
    pub fn fitting_size(spool: &mut (impl Read + Seek)) -> io::Result<u64> {
        let lengths = part_lengths(spool)?;
        let all = lengths.iter().sum::<u64>().clamp(PAGE_BYTES.start, USUAL_PAGE_BYTES);
        Ok(lengths.into_iter().fold(all, u64::max).next_multiple_of(4096))
    }

    pub fn new(spool: &mut (impl Read + Seek), page_bytes: u64) -> io::Result<Self> {
        let lengths = part_lengths(spool)?;
        let longest = lengths.iter().copied().max().unwrap_or(0);
        let most = page_bytes.min(PAGE_BYTES.end - 1);
        if longest > most {
            return Err(invalid(format!("a row of {longest} bytes exceeds a page of {most}")));
        }
        // A group is the rows of one blob page. Their raw parts must lie in one page too.
        let mut places: Vec<Place> = Vec::new();
        for row in lengths.chunks_exact(2) {
            let after = |last: &Place| Place {
                raw: last.raw.end..last.raw.end + row[0],
                blob: last.blob.end..last.blob.end + row[1],
                ..*last
            };
            let first = Place { raw_page: 0, raw: 0..row[0], blob_page: 0, blob: 0..row[1] };
            places.push(match places.last().map(after) {
                None => first,
                Some(next) if next.raw.end > page_bytes => {
                    Place { raw_page: next.raw_page + 1, blob_page: next.blob_page + 1, ..first }
                }
                Some(next) if next.blob.end > page_bytes => {
                    Place { blob_page: next.blob_page + 1, blob: first.blob, ..next }
                }
                Some(next) => next,
            });
        }
        let blob_pages = places.last().map_or(0, |last| last.blob_page + 1);
        places.iter_mut().for_each(|place| place.raw_page += blob_pages);
        Ok(Self { places, page_bytes })
    }

    /// Completes `common`, which has the schema, the index's fields and the shards' names.
    pub fn header(&self, common: &Json, shard: usize) -> io::Result<Json> {
        let (schema, mut header) = (Schema::new(&common["schema"][0]["schema"])?, common.clone());
        header["schema"][0]["blob_fields"] = schema.blobs().map(|c| c.name.as_str()).collect();
        (header["page"], header["shard_id"]) = (self.describe(shard), shard.into());
        (header["page_size"], header["version"]) = (self.page_bytes.into(), VERSION.into());
        (header["compression_size"], header["statistics"]) = (0.into(), Json::Null);
        Ok(header)
    }

    /// The room that `header` needs, with its own size in it.
    pub fn header_size(header: &Json) -> u64 {
        (header.to_string().len() as u64 + 64).next_multiple_of(4096).max(HEADER_BYTES.start)
    }

    pub fn write(
        &self,
        mut header: Json,
        header_bytes: u64,
        spool: &mut (impl Read + Seek),
        file: &mut dyn Write,
    ) -> io::Result<()> {
        let needed = Self::header_size(&header);
        if needed > header_bytes {
            return Err(invalid(format!("its header needs {needed} bytes, not {header_bytes}")));
        }
        header["header_size"] = header_bytes.into();
        let mut written = 0;
        let mut put = |start: u64, part: &[u8]| {
            io::copy(&mut io::repeat(0).take(start - written), file)?;
            written = start + 8 + part.len() as u64;
            file.write_all(&(part.len() as u64).to_le_bytes()).and_then(|()| file.write_all(part))
        };
        put(0, header.to_string().as_bytes())?;
        let start =
            |page: usize, within: u64| header_bytes + page as u64 * self.page_bytes + within;
        let mut raws = Vec::new();
        spool.rewind()?;
        for place in &self.places {
            raws.push(read_part(spool)?);
            put(start(place.blob_page, place.blob.start), &read_part(spool)?)?;
        }
        let mut rows = self.places.iter().zip(raws);
        rows.try_for_each(|(place, raw)| put(start(place.raw_page, place.raw.start), &raw))
    }

    fn describe(&self, shard: usize) -> Json {
        let (mut pages, mut row) = (Vec::new(), 0);
        for (id, group) in self.places.chunk_by(|a, b| a.blob_page == b.blob_page).enumerate() {
            pages.push(json!({"page_id": id, "page_type": "BLOB_DATA", "page_type_id": id,
                "page_size": group[group.len() - 1].blob.end, "shard_id": shard,
                "start_row_id": row, "end_row_id": row + group.len(),
                "row_group_ids": [{"id": 0, "offset": 0}]}));
            row += group.len();
        }
        for (id, rows) in self.places.chunk_by(|a, b| a.raw_page == b.raw_page).enumerate() {
            let groups = rows.chunk_by(|a, b| a.blob_page == b.blob_page);
            let groups = groups.map(|g| json!({"id": g[0].blob_page, "offset": g[0].raw.start}));
            pages.push(json!({"page_id": pages.len(), "page_type": "RAW_DATA", "page_type_id": id,
                "page_size": rows[rows.len() - 1].raw.end, "shard_id": shard,
                "start_row_id": 0, "end_row_id": 0, "row_group_ids": groups.collect::<Json>()}));
        }
        pages.into()
    }
}
