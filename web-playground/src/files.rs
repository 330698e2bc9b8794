//! The engine's files are Python's: both live in Pyodide's file system.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use engine::binding::{Contents, Files, Readable, Result, file_error};
use wasm_bindgen::prelude::*;

use crate::host::bridge;

/// Fewer and longer writes, since each crosses into JavaScript.
const BUFFER_BYTES: usize = 1 << 16;
const DRAFT: &str = ".sporeling.tmp";

#[wasm_bindgen]
extern "C" {
    /// The class of the same name in `files.ts`. It throws the text of each error.
    pub type FileSystem;

    #[wasm_bindgen(method, catch)]
    fn open(this: &FileSystem, path: &str) -> Result<u32, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn create(this: &FileSystem, path: &str) -> Result<u32, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn size(this: &FileSystem, descriptor: u32) -> Result<f64, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn read(this: &FileSystem, descriptor: u32, at: f64, to: &mut [u8]) -> Result<usize, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn write(this: &FileSystem, descriptor: u32, bytes: &[u8]) -> Result<usize, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn close(this: &FileSystem, descriptor: u32) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch)]
    fn list(this: &FileSystem, folder: &str) -> Result<Vec<String>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn rename(this: &FileSystem, from: &str, to: &str) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch)]
    fn remove(this: &FileSystem, path: &str) -> Result<(), JsValue>;
}

fn attempt<T>(action: impl FnOnce(&FileSystem) -> Result<T, JsValue>) -> io::Result<T> {
    action(&bridge().files()).map_err(|text| io::Error::other(text.as_string().unwrap_or_default()))
}

pub struct PyodideFiles;

impl Files for PyodideFiles {
    fn open(&self, path: &Path) -> Result<Box<dyn Readable>> {
        let opened = attempt(|files| files.open(&path.to_string_lossy()));
        Ok(Box::new(File { descriptor: opened.map_err(file_error("read", path))?, position: 0 }))
    }

    fn list(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let names = attempt(|files| files.list(&folder.to_string_lossy()));
        Ok(names
            .map_err(file_error("list", folder))?
            .iter()
            .map(|name| folder.join(name))
            .collect())
    }

    /// Nothing here outlives the tab, so no file is more durable than another.
    fn write(&self, path: &Path, _durable: bool, contents: Contents) -> Result<()> {
        let (draft, failed) = (path.with_file_name(DRAFT), file_error("write", path));
        let (draft, target) = (draft.to_string_lossy(), path.to_string_lossy());
        let descriptor = attempt(|files| files.create(&draft)).map_err(&failed)?;
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, File { descriptor, position: 0 });
        let finish = |writer: &mut BufWriter<File>| {
            writer.flush()?;
            attempt(|files| files.rename(&draft, &target))
        };
        contents(&mut writer)
            .and_then(|()| finish(&mut writer).map_err(&failed))
            .inspect_err(|_| drop(attempt(|files| files.remove(&draft))))
    }
}

struct File {
    descriptor: u32,
    /// Where the next read starts. Writes append.
    position: u64,
}

impl Read for File {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let count = attempt(|files| files.read(self.descriptor, self.position as f64, target))?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for File {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let (from, distance) = match to {
            SeekFrom::Start(position) => (position, 0),
            SeekFrom::Current(distance) => (self.position, distance),
            SeekFrom::End(distance) => (attempt(|f| f.size(self.descriptor))? as u64, distance),
        };
        self.position = from.checked_add_signed(distance).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        attempt(|files| files.write(self.descriptor, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for File {
    fn drop(&mut self) {
        drop(attempt(|files| files.close(self.descriptor)));
    }
}
