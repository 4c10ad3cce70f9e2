//! The versioned JSON file of a model.

use std::borrow::Cow;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::disk::write_file;
use super::wire::{Annotated, least_version};
use crate::data::Feature;
use crate::model::{Ensemble, Tally};
use crate::predict::Model;
use crate::util::{Error, MAX_FILE_BYTES, Result, check_memory, checkpoint, ensure};

const FORMAT: &str = "stumpwise";
const VERSION: u64 = 5;

#[derive(Serialize, Deserialize)]
struct File<'a, M> {
    format: String,
    version: u64,
    model: M,
    #[serde(default, skip_serializing_if = "<[Tally]>::is_empty")]
    tallies: Cow<'a, [Tally]>,
}

impl<M> File<'_, M> {
    fn check_version(&self) -> Result<()> {
        let Self { format, version, .. } = self;
        ensure!(format == FORMAT, Format, "its format is {format:?}, not {FORMAT:?}");
        ensure!(
            *version <= VERSION,
            Format,
            "its format version {version} is newer than the {VERSION} that this release reads; upgrade stumpwise"
        );
        ensure!(*version >= 1, Format, "there is no format version {version}");
        Ok(())
    }
}

impl File<'_, Ensemble> {
    fn open(self) -> Result<Model> {
        self.check_version()?;
        Model::new(Ensemble { tallies: self.tallies.into_owned(), ..self.model })
    }
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.file(&self.metadata).serialize(out)
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        File::<Ensemble>::deserialize(input)?.open().map_err(serde::de::Error::custom)
    }
}

fn parse<'a, M: Deserialize<'a>>(json: &'a [u8]) -> Result<File<'a, M>> {
    serde_json::from_slice(json).map_err(|cause| {
        let is_unclosed = json.starts_with(b"{") && !json.trim_ascii_end().ends_with(b"}");
        match cause.is_eof() || is_unclosed {
            true => Error::Format(format!("the file is cut off ({cause})")),
            false => Error::Format(cause.to_string()),
        }
    })
}

fn check_size(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MAX_FILE_BYTES,
        Format,
        "{bytes} bytes is over the limit of {MAX_FILE_BYTES} for a model file; use fewer or smaller trees"
    );
    Ok(())
}

/// Counts what passes through it, and stops at a file's limit.
struct Metered<W> {
    out: W,
    bytes: u64,
}

impl<W: Write> Write for Metered<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        checkpoint();
        let count =
            if self.bytes > MAX_FILE_BYTES { bytes.len() } else { self.out.write(bytes)? };
        self.bytes += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl Model {
    fn file<'a>(&'a self, metadata: &'a Value) -> File<'a, Annotated<'a>> {
        let model = Annotated::new(self, metadata);
        File {
            format: FORMAT.into(),
            version: least_version(self),
            model,
            tallies: (&self.tallies).into(),
        }
    }

    /// The model in its file format.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self)
            .expect("a model has no map keys or other values that JSON lacks")
    }

    /// Streams the model's file to `out`, with `metadata` in place of its own, and returns its length.
    pub fn write_json(&self, out: impl Write, metadata: &Value) -> Result<u64> {
        let mut out = BufWriter::with_capacity(1 << 16, Metered { out, bytes: 0 });
        serde_json::to_writer(&mut out, &self.file(metadata)).map_err(io::Error::from)?;
        out.flush()?;
        check_size(out.get_ref().bytes)?;
        Ok(out.get_ref().bytes)
    }

    /// Reads and checks a model file's contents. Nothing in them is run.
    pub fn from_json(json: &[u8]) -> Result<Self> {
        check_size(json.len() as u64)?;
        // Some editors start a file with a byte order mark.
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        // A plain feature is far larger in memory than its `{}`, and their list doubles as it grows.
        let n_plain = json.array_windows().filter(|&pair| pair == b"{}").count();
        check_memory(
            json.len().saturating_mul(4).saturating_add(3 * n_plain * size_of::<Feature>()),
        )?;
        let file = parse::<Ensemble>(json).or_else(|cause| {
            // Another format or version is the better explanation of a file that does not parse.
            parse::<serde::de::IgnoredAny>(json)?.check_version()?;
            Err(cause)
        });
        file?.open()
    }

    /// Writes the model's file, wherever opening `path` for writing would.
    ///
    /// A regular file keeps its owner and mode, and stays whole if writing fails.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with_metadata(path, &self.metadata)
    }

    /// [`save`](Self::save), with `metadata` in place of the model's own.
    pub fn save_with_metadata(&self, path: impl AsRef<Path>, metadata: &Value) -> Result<()> {
        ensure!(
            self.is_native(),
            Unsupported,
            "this model has a custom base estimator, which a model file cannot hold; pickle it, or use the built-in trees"
        );
        write_file(path.as_ref(), |out| self.write_json(out, metadata))
    }

    /// Reads and checks a model's file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let file = std::fs::File::open(path)?;
        check_size(file.metadata()?.len())?;
        let mut json = Vec::new();
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut json)?;
        Self::from_json(&json)
    }
}
