//! A cursor over a file that reads protobuf fields one at a time, and can step over their data.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use prost::encoding::{WireType, decode_key, decode_varint};

const LONGEST_VARINT: usize = 10;

pub struct Cursor<R> {
    stream: BufReader<R>,
    position: u64,
    length: u64,
}

pub enum Field {
    Number(u64),
    /// Where the bytes lie. The cursor is at their start.
    Bytes(Range<u64>),
}

impl<R: Read + Seek> Cursor<R> {
    pub fn new(mut stream: R) -> io::Result<Self> {
        let length = stream.seek(SeekFrom::End(0))?;
        stream.rewind()?;
        Ok(Self { stream: BufReader::new(stream), position: 0, length })
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn go_to(&mut self, position: u64) -> io::Result<()> {
        self.stream.seek_relative(position.wrapping_sub(self.position).cast_signed())?;
        self.position = position;
        Ok(())
    }

    /// Fills `target` from `start` on.
    pub fn read_at(&mut self, start: u64, target: &mut [u8]) -> io::Result<()> {
        self.go_to(start)?;
        self.check_within(start.saturating_add(target.len() as u64), self.length)?;
        self.stream.read_exact(target)?;
        self.position += target.len() as u64;
        Ok(())
    }

    pub fn bytes(&mut self, range: Range<u64>) -> io::Result<Vec<u8>> {
        self.check_within(range.end, self.length)?;
        let mut bytes = Vec::new();
        let count = usize::try_from(range.end - range.start).unwrap_or(usize::MAX);
        bytes.try_reserve_exact(count)?;
        bytes.resize(count, 0);
        self.read_at(range.start, &mut bytes)?;
        Ok(bytes)
    }

    /// The next field of a message that stops at `end`, with its number.
    pub fn field(&mut self, end: u64) -> io::Result<(u32, Field)> {
        match self.decode(end, |bytes| decode_key(bytes))? {
            (number, WireType::Varint) => Ok((number, Field::Number(self.varint(end)?))),
            (number, WireType::LengthDelimited) => {
                let length = self.varint(end)?;
                let range = self.position..self.position.saturating_add(length);
                self.check_within(range.end, end)?;
                Ok((number, Field::Bytes(range)))
            }
            _ => self.damaged(),
        }
    }

    pub fn varint(&mut self, end: u64) -> io::Result<u64> {
        self.decode(end, |bytes| decode_varint(bytes))
    }

    fn decode<T>(
        &mut self,
        end: u64,
        decode: impl Fn(&mut &[u8]) -> Result<T, prost::DecodeError>,
    ) -> io::Result<T> {
        let mut bytes = [0; LONGEST_VARINT];
        for at in 0..LONGEST_VARINT {
            self.check_within(self.position + 1, end)?;
            self.read_at(self.position, &mut bytes[at..=at])?;
            if bytes[at] < 0x80 {
                break;
            }
        }
        decode(&mut &bytes[..]).or_else(|_| self.damaged())
    }

    /// Refuses a field that would reach to `needed` in a message that stops at `end`.
    pub fn check_within(&self, needed: u64, end: u64) -> io::Result<()> {
        if needed > end && end == self.length {
            invalid!("it is cut off or damaged: it has {end} bytes, but needs at least {needed}");
        }
        if needed > end { self.damaged() } else { Ok(()) }
    }

    pub fn damaged<T>(&self) -> io::Result<T> {
        invalid!("it is damaged near byte {}", self.position)
    }
}
