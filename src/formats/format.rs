//! The file formats and kinds of compression, and how a file's name implies them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Csv,
    Tsv,
    JsonLines,
    Json,
    Parquet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
    Bzip2,
}

impl Format {
    pub const ALL: [Self; 6] = [Self::Text, Self::Csv, Self::Tsv, Self::JsonLines, Self::Json, Self::Parquet];

    /// The word after `as`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::JsonLines => "jsonl",
            Self::Json => "json",
            Self::Parquet => "parquet",
        }
    }

    /// Whether equal values can be told apart, as JSON's `1` and `"1"` can.
    pub fn has_kinds_of_cells(self) -> bool {
        matches!(self, Self::Json | Self::JsonLines | Self::Parquet)
    }

    /// What a name such as `sales.CSV.gz` says about its file.
    pub fn of_name(name: &str) -> (Option<Self>, Compression) {
        let name = name.to_ascii_lowercase();
        let (name, compression) = match name.rsplit_once('.') {
            Some((stem, "gz")) => (stem, Compression::Gzip),
            Some((stem, "zst")) => (stem, Compression::Zstd),
            Some((stem, "bz2")) => (stem, Compression::Bzip2),
            _ => (name.as_str(), Compression::None),
        };
        let format = name.rsplit_once('.').and_then(|(_, extension)| match extension {
            "txt" => Some(Self::Text),
            "ndjson" => Some(Self::JsonLines),
            "text" => None,
            _ => Self::ALL.into_iter().find(|format| format.name() == extension),
        });
        (format, compression)
    }
}
