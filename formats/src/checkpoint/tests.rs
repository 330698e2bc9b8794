use std::io::{self, Cursor, Write};

use devices::{DType, TensorType};

use super::*;

#[derive(Debug, PartialEq)]
struct Plain(TensorType, Vec<u8>);

impl Elements for Plain {
    fn ty(&self) -> TensorType {
        self.0.clone()
    }

    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        self.1.chunks(7).try_for_each(|chunk| out.write_all(chunk))
    }
}

fn tensor(name: &str, shape: &[usize], dtype: DType, data: &[u8]) -> Entry<Plain> {
    let plain = Plain(TensorType::new(shape, dtype), data.into());
    Entry { name: name.into(), content: Content::Tensor(plain) }
}

fn read(bytes: &[u8], format: Format) -> io::Result<Vec<Entry<Plain>>> {
    let mut reader = Reader::open(Cursor::new(bytes), format)?;
    reader.check_crc()?;
    let mut entries = Vec::new();
    for entry in reader.entries().to_vec() {
        let content = match reader.content(&entry)? {
            Content::Text(text) => Content::Text(text),
            Content::Tensor(ty) => {
                let mut data = vec![0; ty.bytes()];
                reader.read_into(&entry, &mut data)?;
                Content::Tensor(Plain(ty, data))
            }
        };
        entries.push(Entry { name: entry.name, content });
    }
    Ok(entries)
}

#[test]
fn pieces_of_any_size_join_again() {
    let data: Vec<u8> = (0..48).collect();
    let entries = [tensor("a", &[3, 4], DType::Int32, &data), tensor("b", &[0], DType::Int8, &[])];
    for piece_bytes in [4, 20, 24, 48, 52] {
        let mut file = Vec::new();
        ckpt::write(&mut file, &entries, true, piece_bytes).unwrap();
        let labels = file.windows(5).filter(|bytes| bytes == b"Int32").count();
        assert_eq!(labels, data.len().div_ceil(piece_bytes));
        assert_eq!(read(&file, Format::Ckpt).unwrap(), entries);
    }
}

#[test]
fn data_that_ends_like_a_trailer_is_data() {
    let entries = [tensor("a", &[17], DType::UInt8, b"crc_num\0\0\0\0\0\0\0\0\0\x01")];
    let mut file = Vec::new();
    Format::Ckpt.write(&mut file, &entries, false).unwrap();
    assert_eq!(read(&file, Format::Ckpt).unwrap(), entries);
}

#[test]
fn a_name_is_written_once() {
    let entries = [tensor("a", &[], DType::Bool, &[1]), tensor("a", &[], DType::Bool, &[0])];
    for format in [Format::Ckpt, Format::Safetensors] {
        let error = format.write(&mut io::sink(), &entries, false).unwrap_err();
        assert_eq!(error.to_string(), "two entries are named 'a'");
    }
}
