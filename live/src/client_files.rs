/// A source file of one of the thin clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientFile {
    /// `c`, `java`, `perl` or `python`.
    pub language: &'static str,
    /// Where it goes, under a folder that the language searches.
    pub path: &'static str,
    /// The source.
    pub text: &'static str,
}

macro_rules! client_file {
    ($language:literal, $path:literal) => {
        ClientFile {
            language: $language,
            path: $path,
            text: include_str!(concat!("../../clients/", $language, "/", $path)),
        }
    };
}

/// The source of every client.
pub const CLIENTS: &[ClientFile] = &[
    client_file!("c", "simwatch_client.h"),
    client_file!("c", "simwatch_client.c"),
    client_file!("java", "simwatch/Client.java"),
    client_file!("perl", "Simwatch/Client.pm"),
    client_file!("python", "simwatch_client.py"),
];
